import click

from app.cli.shared import (
    json_option,
    owner_id_of,
    owner_option,
    print_fields,
    print_json,
    say,
    validated,
)
from app.context import open_snip
from app.errors import SnipError
from app.upkeep import owners
from app.upkeep.owners import OwnerChange, OwnerSummary


def _one_of(argument: str | None, option: str | None) -> str:
    given = [owner for owner in (argument, option) if owner is not None]
    if len(given) != 1:
        raise click.UsageError("Name one owner, as an argument or with --owner.")
    return given[0]


@click.group()
def command() -> None:
    """List, change and delete owners."""


@command.command("list")
@json_option
def list_owners(as_json: bool) -> None:
    """List owners with their counts of links, vectors and waiting links."""
    with open_snip() as snip:
        summaries = owners.list_owners(snip)
    if as_json:
        print_json(summaries)
    else:
        print_fields(OwnerSummary, summaries)


@command.command("set")
@click.argument("which", metavar="[OWNER]", required=False)
@owner_option(required=False)
@click.option("--language", help="How words are stemmed, such as german or none.")
@click.option("--name", help="A unique name to use in place of the id; empty removes it.")
@json_option
def set_owner(
    which: str | None, owner: str | None, language: str | None, name: str | None, as_json: bool
) -> None:
    """Set an owner's language, which re-analyses its links, or its name."""
    change = validated(
        OwnerChange, {"language": language} | ({} if name is None else {"name": name or None})
    )
    chosen = _one_of(which, owner)
    with open_snip() as snip:
        summary = owners.change_owner(snip, owner_id_of(snip, chosen), change)
    if as_json:
        print_json(summary)
    else:
        print_fields(OwnerSummary, [summary])


@command.command()
@click.argument("which", metavar="[OWNER]", required=False)
@owner_option(required=False)
@click.option("--yes", is_flag=True, help="Go ahead even though links are lost.")
def delete(which: str | None, owner: str | None, yes: bool) -> None:
    """Delete an owner with its links, vectors, keys and name."""
    chosen = _one_of(which, owner)
    with open_snip() as snip:
        owner_id = owner_id_of(snip, chosen)
        links = sum(summary.links for summary in owners.list_owners(snip, owner_id))
        if links and not yes:
            raise SnipError(
                "conflict", f"This would drop {links} stored link(s). Add --yes to go ahead."
            )
        say(f"Deleted owner {owner_id} and its {owners.delete_owner(snip, owner_id)} link(s).")
