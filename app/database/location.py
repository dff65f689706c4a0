"""Where the database is."""

from app.database import schema
from app.database.admin import connect, explained, parse_url
from app.database.embedded.server import EmbeddedServer
from app.settings import Settings


def database_url(settings: Settings) -> str:
    """SNIP_DATABASE_URL, or else the URL of the embedded server, made ready if need be."""
    if settings.database_url:
        parse_url(settings.database_url)
        return settings.database_url
    server = EmbeddedServer(settings.home, settings.cache)
    server.start()
    # Only a new database gets its schema unasked; after that, `snip db upgrade` changes it.
    created = server.data / "snip_created"
    if not created.exists():
        with server.lock(), explained("create the database"):
            with connect(server.url("postgres")) as connection:
                found = connection.execute("SELECT 1 FROM pg_database WHERE datname = 'snip'")
                if not found.rowcount:
                    connection.execute("CREATE DATABASE snip")
            schema.upgrade(server.url())
            created.touch()
    return server.url()
