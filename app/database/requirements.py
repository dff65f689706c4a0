"""What Snip needs of a Postgres server, and what to do where it is lacking."""

from typing import Any

import psycopg
from psycopg import sql

from app.database.admin import rows
from app.errors import SnipError

OLDEST_POSTGRES = 15
OLDEST_PGVECTOR = (0, 8)
# Each extension, and the package that brings it.
EXTENSIONS = {"vector": "pgvector 0.8 or later", "btree_gin": "Postgres's contrib modules"}


def unsuitable(message: str) -> SnipError:
    return SnipError("database_unsuitable", message)


def check_server(connection: psycopg.Connection[Any]) -> list[str]:
    """Refuses a server that Snip cannot use. Returns the extensions yet to be created."""
    major = connection.info.server_version // 10_000
    if major < OLDEST_POSTGRES:
        raise unsuitable(
            f"This server runs Postgres {major}, and Snip needs {OLDEST_POSTGRES} or later."
            " Upgrade it, or unset SNIP_DATABASE_URL to use the embedded server."
        )
    encoding = connection.info.parameter_status("server_encoding")
    if encoding != "UTF8":
        raise unsuitable(
            f"This database is encoded in {encoding}, and Snip needs UTF8. Make one with"
            " `CREATE DATABASE snip ENCODING 'UTF8' TEMPLATE template0`."
        )
    installed = rows(
        connection,
        "SELECT extname, extversion, extnamespace::regnamespace::text,"
        " has_schema_privilege(extnamespace, 'USAGE'), quote_ident(current_user)"
        " FROM pg_extension WHERE extname = ANY(%s)",
        list(EXTENSIONS),
    )
    for name, version, schema, usable, role in installed:
        if name != "vector":
            continue
        if tuple(map(int, version.split(".")[:2])) < OLDEST_PGVECTOR:
            raise unsuitable(
                f"This database has pgvector {version}. Install {EXTENSIONS[name]} on the server,"
                " and have a superuser run `ALTER EXTENSION vector UPDATE`."
            )
        if not usable:
            raise unsuitable(
                f"pgvector is in a schema that this role may not use. Have a superuser run"
                f" `GRANT USAGE ON SCHEMA {schema} TO {role}`."
            )
    missing = [name for name in EXTENSIONS if name not in {row[0] for row in installed}]
    for name in missing:
        if not rows(connection, "SELECT 1 FROM pg_available_extensions WHERE name = %s", name):
            raise unsuitable(
                f"This server lacks the extension `{name}`. Install {EXTENSIONS[name]} on it and"
                " run `snip db upgrade`, or unset SNIP_DATABASE_URL to use the embedded server."
            )
    return missing


def create_extensions(connection: psycopg.Connection[Any]) -> None:
    missing = check_server(connection)
    try:
        for name in missing:
            connection.execute(sql.SQL("CREATE EXTENSION {}").format(sql.Identifier(name)))
    except (psycopg.errors.InsufficientPrivilege, psycopg.errors.InvalidSchemaName):
        statements = " ".join(f"CREATE EXTENSION {name};" for name in missing)
        raise unsuitable(
            f"This role may not create extensions. Have a superuser run `{statements}` in this"
            " database, then run `snip db upgrade`."
        ) from None
    check_server(connection)  # The pgvector on offer may have been too old.
