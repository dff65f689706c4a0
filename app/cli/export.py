import sys

import click

from app.cli.local_page import open_embedded
from app.cli.shared import owner_id_of, owner_option
from app.context import open_snip
from app.export.writing import Format, export_links
from app.owners.owner import PERSONAL_OWNER


@click.command()
@owner_option(required=False)
@click.option("--all-owners", is_flag=True, help="Every owner's links, each with its owner_id.")
@click.option("--personal", is_flag=True, help="The links that `snip open` shows.")
@click.option(
    "--format", "form", type=click.Choice(["jsonl", "csv"]), default="jsonl", show_default=True
)
@click.option("--vectors", is_flag=True, help="Add the model's name and each passage's vector.")
def command(
    owner: str | None, all_owners: bool, personal: bool, form: Format, vectors: bool
) -> None:
    """Write links to standard output, in a form that `snip ingest` loads back exactly."""
    if [owner is not None, all_owners, personal].count(True) != 1:
        raise click.UsageError("Give one of --owner, --all-owners and --personal.")
    with open_embedded() if personal else open_snip() as snip:
        owner_id = PERSONAL_OWNER if personal else None
        if owner is not None:
            owner_id = owner_id_of(snip, owner)
        for chunk in export_links(snip, owner_id, form, vectors=vectors):
            sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()
