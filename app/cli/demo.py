import click

from app.cli.hit_table import print_answer
from app.cli.local_page import open_embedded, page_options, serve_page
from app.cli.shared import progress_bar, say
from app.demo.sample import EXAMPLES, load_sample
from app.owners.owner import DEMO_OWNER
from app.search.engine import search
from app.search.request import SearchOptions


@click.command()
@page_options
def command(port: int | None, no_browser: bool, no_serve: bool) -> None:
    """Load a made-up marketing agency's links, show a few searches and serve the page.

    The links go into the embedded database, under an owner that no customer can have.
    """
    with open_embedded() as snip:
        report = load_sample(snip, progress_bar)
        say(f"Loaded {report.links} links of a made-up marketing agency and its made-up clients.")
        for query, shows in EXAMPLES:
            click.echo(f"\n{click.style(f'> {query}', bold=True)}  ({shows})")
            print_answer(search(snip, DEMO_OWNER, SearchOptions(q=query, limit=3)))
        if not no_serve:
            click.echo()
            serve_page(snip, DEMO_OWNER, port, browser=not no_browser)
