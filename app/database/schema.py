"""The schema's version: checking it, which is cheap, and changing it, which loads Alembic."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import psycopg

from app.database import distribution
from app.database.admin import connect, explained, rows
from app.database.requirements import check_server, create_extensions, unsuitable
from app.errors import SnipError

if TYPE_CHECKING:
    from alembic.config import Config

# A wheel carries the checkout's alembic/ folder inside this package.
_PACKAGED = Path(__file__).with_name("migrations")
MIGRATIONS = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "alembic"

# A change that waits for a table makes every search wait behind it, so it gives up soon.
LOCK_TIMEOUT = "5s"
CHANGE_LOCK = int.from_bytes(b"snip")


def revisions() -> list[str]:
    """The revisions that this code knows, oldest first. Each file's name starts with its own."""
    return sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def _has_table(connection: psycopg.Connection[Any], name: str) -> bool:
    query = "SELECT 1 FROM pg_tables WHERE schemaname = 'snip' AND tablename = %s"
    return bool(rows(connection, query, name))


def current_revision(connection: psycopg.Connection[Any]) -> str | None:
    with explained("read the schema's version"):
        if not _has_table(connection, "alembic_version"):
            return None
        found = rows(connection, "SELECT version_num FROM snip.alembic_version")
    return found[0][0] if found else None


def count_rows(connection: psycopg.Connection[Any], table: str) -> int:
    with explained(f"read snip.{table}"):
        if not _has_table(connection, table):
            return 0
        return int(rows(connection, f"SELECT count(*) FROM snip.{table}")[0][0])


def require_known(revision: str | None, holder: str = "The database") -> None:
    if revision is not None and revision not in revisions():
        raise unsuitable(
            f"{holder} has schema {revision}, newer than this Snip's {revisions()[-1]}."
            " Upgrade Snip, or run `snip db downgrade` with the newer Snip."
        )


def require_current(connection: psycopg.Connection[Any]) -> None:
    """Refuses a server that Snip cannot use, or a schema that this code does not match."""
    check_server(connection)
    current, needed = current_revision(connection), revisions()[-1]
    require_known(current)
    if current != needed:
        found = f"schema {current}, and Snip needs {needed}" if current else "no Snip schema"
        raise unsuitable(f"The database has {found}. Run `snip db upgrade`.")


def extension_schema(connection: psycopg.Connection[Any]) -> str:
    """The schema that holds pgvector, quoted where need be, ready for a search path."""
    query = "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'"
    found = rows(connection, query)
    if not found:
        raise unsuitable("The database lacks the extension `vector`. Run `snip db upgrade`.")
    return str(found[0][0])


def prepare_for_change(connection: psycopg.Connection[Any]) -> None:
    """In the open transaction: waits for other changes, and makes what migrations build on."""
    connection.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
    connection.execute("SET LOCAL statement_timeout = 0")
    connection.execute("SELECT pg_advisory_xact_lock(%s)", [CHANGE_LOCK])
    connection.execute(f"SET LOCAL lock_timeout = '{LOCK_TIMEOUT}'")
    # A role called snip would otherwise get the extensions in Snip's schema, by "$user".
    connection.execute("SET LOCAL search_path = public")
    create_extensions(connection)
    # IF NOT EXISTS would need the right to create schemas even where this one is there.
    if not rows(connection, "SELECT 1 FROM pg_namespace WHERE nspname = 'snip'"):
        [(role,)] = rows(connection, "SELECT quote_ident(current_user)")
        try:
            connection.execute("CREATE SCHEMA snip")
        except psycopg.errors.InsufficientPrivilege:
            raise unsuitable(
                "This role may not create schemas. Have the database's owner run"
                f" `CREATE SCHEMA snip AUTHORIZATION {role}`, then run `snip db upgrade`."
            ) from None
    connection.execute(f"SET LOCAL search_path = {extension_schema(connection)}")
    require_known(current_revision(connection))


def _config(url: str | None = None) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"url": url})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def _migrate(direction: str, url: str, revision: str) -> None:
    from alembic import command
    from alembic.util import CommandError
    from sqlalchemy.exc import DBAPIError

    with explained(f"{direction} the schema"):
        try:
            getattr(command, direction)(_config(url), revision)
        except DBAPIError as error:
            raise (error.orig or error) from None
        except CommandError as error:
            raise SnipError("invalid_request", f"{error}. See `snip db history`.") from None


def spread(connection: psycopg.Connection[Any], shards: int) -> None:
    """Distributes the tables that are not yet, and leaves them ready to be searched."""
    with connection.transaction():
        prepare_for_change(connection)
        tables = distribution.distribute(connection, shards)
    if tables:
        distribution.drop_local_rows(connection, tables)
        distribution.tune_new_shards(connection)


def upgrade(url: str, revision: str = "head") -> None:
    """On a cluster, the tables that a migration adds are distributed too."""
    _migrate("upgrade", url, revision)
    with explained("distribute the new tables"), connect(url) as connection:
        if shards := distribution.shard_count(connection):
            spread(connection, shards)


def downgrade(url: str, revision: str = "-1", *, drop_links: bool = False) -> None:
    """Goes back to a revision, to `base`, or by `-N` steps. Links are dropped only if asked."""
    with connect(url) as connection:
        current = current_revision(connection)
        require_known(current)
        if current is None:
            return
        past = ["base", *revisions()[: revisions().index(current) + 1]]
        steps = {f"-{count}": earlier for count, earlier in enumerate(reversed(past))}
        target = steps.get(revision, revision)
        if target not in past:
            raise SnipError("invalid_request", f"The revision must be one of {', '.join(past)}.")
        if target == "base" and not drop_links:
            refuse_to_drop_links(connection)
    _migrate("downgrade", url, target)


def refuse_to_drop_links(connection: psycopg.Connection[Any]) -> None:
    links, keys = count_rows(connection, "links"), count_rows(connection, "api_keys")
    if links or keys:
        raise SnipError(
            "conflict",
            f"This would drop {links} stored link(s) and {keys} key(s). Add --yes to go ahead.",
        )


def history() -> list[tuple[str, str]]:
    """Each revision with its description, newest first."""
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory.from_config(_config()).walk_revisions()
    return [(script.revision, script.doc) for script in scripts]
