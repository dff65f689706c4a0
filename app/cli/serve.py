import click

from app.api.server import address_of, listen, serve
from app.cli.shared import say
from app.context import open_snip


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True)
@click.option("--port", default=8000, show_default=True, type=click.IntRange(0, 65535))
@click.option("--workers", default=1, show_default=True, type=click.IntRange(1), help="Processes.")
def command(host: str, port: int, workers: int) -> None:
    """Serve the HTTP API and the search page."""
    # Opening the database here turns a wrong schema into one message, not one for each worker.
    with open_snip():
        listener = listen(host, port)
    say(f"Serving on {address_of(listener)}")
    serve(listener, workers)
