"""What every command and route works with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from app.database.connection import Database
from app.database.location import database_url
from app.embedding.encoder import Encoder, load_encoder
from app.settings import Settings, load_settings


@dataclass
class Snip:
    settings: Settings
    database: Database
    # The active model when last seen, so that a search can encode before it asks the database.
    last_encoder: tuple[int, Encoder] | None = None
    # A server puts its own here, which keeps loading off the path of requests.
    load_encoder: Callable[[Settings, str, str | None], Encoder] = load_encoder


@contextmanager
def open_snip(settings: Settings | None = None, *, serving: bool = False) -> Iterator[Snip]:
    """Connects, and checks the schema. Only a server puts a time limit on its statements."""
    chosen = settings or load_settings()
    timeout = chosen.statement_timeout if serving else None
    database = Database(lambda: database_url(chosen), chosen.pool_size, timeout)
    try:
        yield Snip(chosen, database)
    finally:
        database.close()
