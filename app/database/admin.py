"""Single connections for work on the database itself, with errors that are fit to show."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from app.errors import SnipError

CONNECT_SECONDS = 10


def parse_url(url: str) -> dict[str, Any]:
    """The URL's connection parameters. libpq's own complaint would quote the password."""
    try:
        parameters = conninfo_to_dict(url)
    except (psycopg.ProgrammingError, UnicodeError):
        parameters = {}
    host, port = (str(parameters.get(name, "")) for name in ("host", "port"))
    # A bare "@" or "/" in a password spills the rest of it into the host or the port.
    spilt = "@" in host[1:] and not host.startswith("/")
    if not parameters or spilt or port.strip("0123456789,"):
        raise SnipError(
            "invalid_setting",
            "SNIP_DATABASE_URL must look like postgresql://user:password@host:5432/database,"
            " with special characters in the password percent-encoded.",
        )
    return parameters


def connect(
    url: str,
    *,
    autocommit: bool = True,
    server: str = "Postgres",
    advice: str = "Check that it runs, and SNIP_DATABASE_URL.",
) -> psycopg.Connection[Any]:
    parameters = {"connect_timeout": CONNECT_SECONDS, **parse_url(url), "client_encoding": "utf8"}
    try:
        # No prepared statements, which a pooler in transaction mode may not keep.
        return psycopg.connect(autocommit=autocommit, prepare_threshold=None, **parameters)
    except psycopg.Error as error:
        reason = str(error).splitlines()[0]
        message = f"Cannot connect to {server}: {reason}. {advice}"
        raise SnipError("database_unavailable", message) from None


def rows(connection: psycopg.Connection[Any], query: str, *parameters: object) -> list[Any]:
    return connection.execute(query, parameters).fetchall()


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Turns what Postgres refuses into an error that says what to do."""
    try:
        yield
    except psycopg.Error as error:
        reason = error.diag.message_primary or str(error).splitlines()[0]
        code, advice = "database_unsuitable", error.diag.message_detail or ""
        if isinstance(error, psycopg.errors.LockNotAvailable):
            code, advice = "conflict", "A long transaction is in the way; try again when it ends."
        elif isinstance(error, psycopg.errors.InsufficientPrivilege):
            advice = "Connect as the role that owns the schema `snip`."
        elif isinstance(error, psycopg.errors.ReadOnlySqlTransaction):
            advice = "Point SNIP_DATABASE_URL at the primary server."
        elif isinstance(error, psycopg.OperationalError):
            code = "database_unavailable"
        raise SnipError(code, f"Cannot {action}: {reason}. {advice}".strip()) from None
