import click

from app.cli.shared import json_option, owner_id_of, owner_option, print_json, progress_bar
from app.context import open_snip
from app.upkeep.finishing import finish_vectors


@click.command()
@owner_option(required=False)
@json_option
def command(owner: str | None, as_json: bool) -> None:
    """Make the vectors that are waiting in the backlog, for one owner or for all.

    Several of these can run at once, on any machines that reach the database.
    """
    with open_snip() as snip:
        owner_ids = None if owner is None else [owner_id_of(snip, owner)]
        embedded = finish_vectors(snip, owner_ids, progress_bar)
    if as_json:
        print_json({"embedded": embedded})
    else:
        click.echo(f"Embedded {embedded:,} links.")
