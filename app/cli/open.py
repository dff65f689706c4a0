import sys
from collections.abc import Sequence
from typing import Any

import click

from app.cli.ingest import explain, reading_options, sources_of
from app.cli.local_page import open_embedded, page_options, serve_page
from app.cli.shared import progress_bar, say
from app.ingest.pipeline import IngestOptions, ingest
from app.ingest.records import ReadOptions
from app.owners.owner import PERSONAL_OWNER


@click.command()
@click.argument("files", nargs=-1, type=click.Path(allow_dash=True, readable=False))
@reading_options
@page_options
def command(
    files: Sequence[str], port: int | None, no_browser: bool, no_serve: bool, **reading: Any
) -> None:
    """Add FILES to your own links, and open the page. It needs no owner and no key.

    Takes the files that `snip ingest` takes. The links stay in the embedded database, so next time
    `snip open` is enough. `snip export --personal` gives them back.
    """
    with open_embedded() as snip:
        # Words are searchable at once; the server makes the vectors while the page is in use.
        wait = no_serve or not snip.settings.background_work
        options = IngestOptions(PERSONAL_OWNER, ReadOptions(**reading), wait=wait)
        report = ingest(lambda: snip, sources_of(files), options, progress_bar)
        explain(report.model_copy(update={"vectors_pending": 0}))
        if report.links:
            say(f"Loaded {report.links:,} links, {report.created:,} of them new.")
        if not no_serve and (report.links or not files):
            serve_page(snip, PERSONAL_OWNER, port, browser=not no_browser)
        elif not report.whole:
            sys.exit(1)
