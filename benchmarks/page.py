"""Time from a keystroke to painted results, in Chromium, against the real server.

    python -m benchmarks.page LINKS [--keystrokes 400]

LINKS comes from `snip export --vectors`. Queries are a few words of a link, typed letter by letter.
Each key is pressed once the last one's results are on the screen, so every keystroke is measured.
"""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import click
import numpy as np
from playwright.sync_api import Page

from app.context import Snip, open_snip
from app.database.location import database_url
from app.ingest.pipeline import IngestOptions, ingest
from app.ingest.sources import Source
from app.links.model import LinkInput
from app.links.reading import link_batches
from app.owners.keys import create_key
from app.settings import Settings
from benchmarks.comparison.workload import distinct_queries
from benchmarks.ingest import new_home
from tests.page.browser import chromium
from tests.support.server import running_server

_OWNER = 1
_WARM_UP = 30
_PAUSE_MS = 60  # with the wait for results, about the pace of a quick typist

# A message posted from an animation frame is delivered once that frame has been painted.
_STOPWATCH = """() => {
    const [box, results] = ["query", "results"].map((id) => document.getElementById(id));
    box.addEventListener("keydown", ({ timeStamp }) => {
        window.painted = new Promise((resolve) => {
            const observer = new MutationObserver(() => {
                if (results.dataset.query !== box.value) return;
                observer.disconnect();
                const failed = document.getElementById("summary").textContent === "No answer";
                const { port1, port2 } = new MessageChannel();
                port1.onmessage = () => resolve(failed ? null : performance.now() - timeStamp);
                requestAnimationFrame(() => port2.postMessage(0));
            });
            observer.observe(results, { childList: true });
        });
    });
}"""


@contextmanager
def loaded(path: Path) -> Iterator[Snip]:
    with new_home() as home, open_snip(Settings(home=home, database_url=None)) as snip:
        ingest(lambda: snip, [Source(path.name, path)], IngestOptions(_OWNER))
        yield snip


def stored_links(snip: Snip) -> list[LinkInput]:
    with snip.database.transaction(snapshot=True, patient=True) as conn:
        rows = [row for batch in link_batches(conn, _OWNER) for row in batch if row.title]
    return [LinkInput(url=row.url, title=row.title, notes=row.notes) for row in rows]


def keystroke_times(page: Page, links: list[LinkInput]) -> Iterator[float]:
    page.evaluate(_STOPWATCH)
    for query in distinct_queries(links, seed=0):
        if not query.text.isascii():  # other letters come with no key event
            continue
        page.get_by_role("searchbox").select_text()
        for letter in query.text:
            page.keyboard.type(letter)
            if (milliseconds := page.evaluate("painted")) is None:
                raise click.ClickException(page.locator("#results").inner_text())
            yield milliseconds
            page.wait_for_timeout(_PAUSE_MS)


@click.command(help=__doc__)
@click.argument("links_file", type=click.Path(exists=True, path_type=Path))
@click.option("--keystrokes", default=400, show_default=True)
def main(links_file: Path, keystrokes: int) -> None:
    with loaded(links_file) as snip, tempfile.TemporaryFile() as log:
        links = stored_links(snip)
        with (
            running_server(database_url(snip.settings), stderr=log) as server,
            chromium(shutil.which("chromium")) as browser,
        ):
            page = browser.new_page()
            page.goto(f"{server.url}/#key={create_key(snip.database, _OWNER)}")
            page.locator(".hit").first.wait_for()
            times = list(islice(keystroke_times(page, links), _WARM_UP, _WARM_UP + keystrokes))
    p50, p95, p99 = np.percentile(times, [50, 95, 99])
    click.echo(f"{len(links):,} links with a title, {len(times)} keystrokes")
    click.echo(f"keystroke to painted results: p50 {p50:.0f}, p95 {p95:.0f}, p99 {p99:.0f} ms")


if __name__ == "__main__":
    main()
