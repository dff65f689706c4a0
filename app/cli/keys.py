import click

from app.cli.shared import json_option, owner_id_of, owner_option, print_json, print_table, say
from app.context import open_snip
from app.owners import keys


@click.group()
def command() -> None:
    """Create, list and revoke API keys."""


@command.command()
@owner_option(required=False)
@click.option("--service", is_flag=True, help="A key for a back end, which may act for any owner.")
@click.option("--scope", type=click.Choice(["write", "search"]), default="write", show_default=True)
@click.option("--label", default="", help="A reminder of what the key is for.")
@click.option("--rate-limit", type=click.FloatRange(0.001, 1e9), help="Requests a second.")
@json_option
def create(
    owner: str | None,
    service: bool,
    scope: keys.Scope,
    label: str,
    rate_limit: float | None,
    as_json: bool,
) -> None:
    """Print a new key. It is stored hashed, and cannot be shown again."""
    if service == (owner is not None):
        raise click.UsageError("Give either --owner or --service.")
    with open_snip() as snip:
        owner_id = None if owner is None else owner_id_of(snip, owner)
        key = keys.create_key(snip.database, owner_id, scope, label, rate_limit)
    if as_json:
        print_json({"id": keys.id_of(key), "key": key})
    else:
        click.echo(key)


@command.command("list")
@owner_option(required=False)
@json_option
def list_keys(owner: str | None, as_json: bool) -> None:
    """List keys by their ids."""
    with open_snip() as snip:
        found = keys.list_keys(snip.database, None if owner is None else owner_id_of(snip, owner))
    if as_json:
        shown = "id", "scope", "label", "rate_limit", "created_at", "revoked_at"
        print_json(
            [{"owner_id": k.owner} | {name: getattr(k, name) for name in shown} for k in found]
        )
        return
    print_table(
        ["id", "owner", "scope", "created", "revoked", "label"],
        (
            [
                k.id,
                k.owner or "service",
                k.scope,
                k.created_at.date(),
                k.revoked_at and k.revoked_at.date(),
                k.label,
            ]
            for k in found
        ),
    )


@command.command()
@click.argument("key")
def revoke(key: str) -> None:
    """Revoke a key, given itself or its id. Its tokens end with it."""
    with open_snip() as snip:
        keys.revoke_key(snip.database, key)
    say(f"Revoked {keys.id_of(key)}.")
