import click

from app.cli.shared import (
    json_option,
    megabytes,
    owner_id_of,
    owner_option,
    print_json,
    print_table,
    say,
)
from app.context import open_snip
from app.indexes.status import IndexStatus, index_status
from app.indexes.survey import NO_INDEX
from app.indexes.upkeep import choose_index, mend_indexes, suitable_choice
from app.vectors.kinds import KINDS


def _state(status: IndexStatus) -> str:
    progress = "" if status.progress is None else f" {status.progress:.0%}"
    return f"{status.phase}{progress}" if status.phase else status.state


def _row(s: IndexStatus) -> list[object]:
    size = megabytes(s.index_bytes or None)
    return [s.owner_id, s.vectors, s.plan, s.choice, s.candidates, size, _state(s)]


def _show(statuses: list[IndexStatus], as_json: bool) -> None:
    if as_json:
        print_json(statuses)
    else:
        header = ["owner", "vectors", "plan", "choice", "candidates", "index MB", "state"]
        print_table(header, map(_row, statuses))


@click.group()
def command() -> None:
    """Show, build and drop vector indexes. Large owners get theirs without being asked."""


@command.command()
@owner_option(required=False)
@json_option
def status(owner: str | None, as_json: bool) -> None:
    """Show each owner's plan, the size of its index, and a build's progress."""
    with open_snip() as snip:
        _show(index_status(snip, None if owner is None else [owner_id_of(snip, owner)]), as_json)


@command.command()
@owner_option(required=False)
@click.option(
    "--kind",
    type=click.Choice([*KINDS, "auto"]),
    help="By default, the kind that suits the vectors. `auto` lets the owner's size decide again.",
)
@click.option("--rebuild", is_flag=True, help="Replace the index even if it is sound.")
@json_option
def build(owner: str | None, kind: str | None, rebuild: bool, as_json: bool) -> None:
    """Give an owner an index, whatever its size. With no owner, mend every owner's."""
    if owner is None and (kind or rebuild):
        raise click.UsageError("--kind and --rebuild need --owner.")
    with open_snip() as snip:
        say("Searches and writes go on. `snip index status` shows a build's progress.")
        if owner is None:
            mend_indexes(snip)
            _show(index_status(snip, small_too=False), as_json)
            return
        owner_id = owner_id_of(snip, owner)
        if rebuild and not kind:
            kind = next((s.choice for s in index_status(snip, [owner_id])), None)
        if kind in (None, NO_INDEX):
            kind = suitable_choice(snip, owner_id)
        choose_index(snip, owner_id, None if kind == "auto" else kind, anew=rebuild)
        _show(index_status(snip, [owner_id]), as_json)


@command.command()
@owner_option()
@json_option
def drop(owner: str, as_json: bool) -> None:
    """Drop an owner's index, and keep it without one until `snip index build --owner`."""
    with open_snip() as snip:
        owner_id = owner_id_of(snip, owner)
        choose_index(snip, owner_id, NO_INDEX)
        _show(index_status(snip, [owner_id]), as_json)
