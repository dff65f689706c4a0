"""snip export"""

import sys

import click

from app.cli.shared import owner_id_of, owner_option
from app.context import open_snip
from app.export.writing import Format, export_links


@click.command("export")
@owner_option(required=False)
@click.option("--all-owners", is_flag=True, help="Every owner's links, each with its owner_id.")
@click.option(
    "--format", "form", type=click.Choice(["jsonl", "csv"]), default="jsonl", show_default=True
)
@click.option("--vectors", is_flag=True, help="Add the model's name and each passage's vector.")
def command(owner: str | None, all_owners: bool, form: Format, vectors: bool) -> None:
    """Write links to standard output, in a form that `snip ingest` loads back exactly."""
    if all_owners == (owner is not None):
        raise click.UsageError("Give either --owner or --all-owners.")
    with open_snip() as snip:
        owner_id = None if owner is None else owner_id_of(snip, owner)
        for chunk in export_links(snip, owner_id, form, vectors=vectors):
            sys.stdout.buffer.write(chunk)
        sys.stdout.buffer.flush()
