"""What `snip demo` and `snip open` share: the embedded database, a key and a page on loopback."""

import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

import click

from app.api.server import address_of, listen, serve
from app.cli.shared import say
from app.context import Snip, open_snip
from app.errors import SnipError
from app.owners import keys

_HOST = "127.0.0.1"
_USUAL_PORT = 8000
_KEY_LABEL = "local page"


def page_options(command: Callable[..., None]) -> Callable[..., None]:
    port = click.option(
        "--port",
        type=click.IntRange(0, 65535),
        help=f"By default {_USUAL_PORT}, or a free one if that is taken.",
    )
    no_browser = click.option("--no-browser", is_flag=True, help="Only print the page's address.")
    no_serve = click.option("--no-serve", is_flag=True, help="Load the links, and exit.")
    return port(no_browser(no_serve(command)))


def open_embedded() -> AbstractContextManager[Snip]:
    # Out of the environment, because the server reads its own settings from there.
    for name in [name for name in os.environ if name.upper() == "SNIP_DATABASE_URL"]:
        if os.environ.pop(name):
            say("This command uses the embedded database, not SNIP_DATABASE_URL.")
    return open_snip()


def _listener(port: int | None) -> socket.socket:
    if port is None:
        with suppress(SnipError):
            return listen(_HOST, _USUAL_PORT)
    return listen(_HOST, port or 0)


def _replace_key(snip: Snip, owner_id: int) -> str:
    for key in keys.list_keys(snip.database, owner_id):
        if key.revoked_at is None:
            keys.revoke_key(snip.database, key.id)
    return keys.create_key(snip.database, owner_id, label=_KEY_LABEL)


def _has_a_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    signs = "DISPLAY", "WAYLAND_DISPLAY", "BROWSER"
    return sys.platform == "darwin" or any(map(os.environ.get, signs))


def serve_page(snip: Snip, owner_id: int, port: int | None, *, browser: bool) -> None:
    """Serves until Ctrl-C. The key is in the fragment, which browsers do not send."""
    listener = _listener(port)
    address = f"{address_of(listener)}/#key={_replace_key(snip, owner_id)}"
    say("The page is at this address until you press Ctrl-C:")
    click.echo(address)
    if browser and _has_a_desktop():
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    os.environ.setdefault("SNIP_LOG_LEVEL", "warning")  # not a line for each keystroke
    serve(listener)
