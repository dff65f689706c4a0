"""Making a cluster of a database, and adding workers to it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlsplit

from psycopg import sql
from psycopg.conninfo import make_conninfo

from app.database import distribution, schema
from app.database.admin import connect, explained, rows
from app.database.connection import Connection
from app.database.requirements import check_server, unsuitable
from app.errors import SnipError

DEFAULT_SHARDS = 32
MOST_SHARDS = 1_024
_DEFAULT_PORT = 5432
_CONNECT_TIMEOUT = "3s"  # Citus would wait 30 s for a worker whose machine is off


class Node(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def parse_node(address: str) -> Node:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.netloc == address and not set("@, ") & set(address):
            return Node(parts.hostname, _DEFAULT_PORT if parts.port is None else parts.port)
    except ValueError:
        pass
    raise SnipError("invalid_request", "A node is HOST or HOST:PORT, such as worker-1:5432.")


def workers_of(conn: Connection) -> list[Node]:
    query = """SELECT nodename, nodeport FROM pg_dist_node
        WHERE groupid <> 0 AND noderole = 'primary' ORDER BY nodeid"""
    return list(map(Node._make, rows(conn, query)))


def _require_citus(conn: Connection, server: str) -> None:
    if not rows(conn, "SELECT 1 FROM pg_settings WHERE name = 'citus.version'"):
        raise unsuitable(
            f"{server} does not run Citus. A cluster needs Postgres servers that have Citus"
            " installed and first in shared_preload_libraries: see docs/scaling.md."
        )


@contextmanager
def coordinating(url: str, action: str) -> Iterator[Connection]:
    """A connection to a cluster's coordinator, for work that may take any time."""
    with explained(action), connect(url) as conn:
        _require_citus(conn, "This server")
        if not distribution.shard_count(conn):
            raise unsuitable("The database is not distributed. Run `snip cluster init`.")
        conn.execute("SET statement_timeout = 0")
        yield conn


def _prepare_worker(conn: Connection, url: str, worker: Node) -> None:
    """Citus expects the database and its extension to be there, and brings all the rest."""
    name = conn.info.dbname

    def visit(database: str) -> Connection:
        address = make_conninfo(url, host=worker.host, port=worker.port, dbname=database)
        return connect(address, server=f"the worker {worker}", advice="Check that it runs.")

    with explained(f"prepare the worker {worker}"):
        with visit("postgres") as there:
            _require_citus(there, f"The worker {worker}")
            check_server(there)
            if not rows(there, "SELECT 1 FROM pg_database WHERE datname = %s", name):
                create = sql.SQL("CREATE DATABASE {} TEMPLATE template0 ENCODING 'UTF8'")
                there.execute(create.format(sql.Identifier(name)))
        with visit(name) as there:
            # Joining would drop them.
            if rows(there, "SELECT 1 FROM pg_tables WHERE schemaname = 'snip'"):
                message = f"{worker} already has Snip's tables. A new worker must have none."
                raise SnipError("conflict", message)
            there.execute("CREATE EXTENSION IF NOT EXISTS citus")


def _join(conn: Connection, url: str, worker: Node) -> bool:
    if worker in workers_of(conn):
        return False
    _prepare_worker(conn, url, worker)
    conn.execute("SELECT citus_add_node(%s, %s)", worker)
    return True


def _name_coordinator(conn: Connection, address: Node | None) -> None:
    if address is None:
        if rows(conn, "SELECT 1 FROM pg_dist_node WHERE groupid = 0"):
            return
        if conn.info.host.startswith(("/", "@")):
            message = "Give --coordinator: the address at which the workers reach this server."
            raise SnipError("invalid_request", message)
        address = Node(conn.info.host, conn.info.port)
    conn.execute("SELECT citus_set_coordinator_host(%s, %s)", address)


def init(
    url: str,
    workers: Sequence[Node] = (),
    coordinator: Node | None = None,
    shards: int = DEFAULT_SHARDS,
) -> None:
    """Distributes the database with its data, all or nothing. Writes wait; searches go on.

    Running it again adds what is missing, and leaves the number of shards as it is.
    """
    with explained("make the cluster"), connect(url) as conn:
        _require_citus(conn, "This server")
        if not workers and not (distribution.has_citus(conn) and workers_of(conn)):
            raise SnipError("invalid_request", "Name each worker with --worker HOST:PORT.")
        if schema.current_revision(conn) is None:
            schema.upgrade(url)
        schema.require_current(conn)
        conn.execute("SET statement_timeout = 0")
        conn.execute("CREATE EXTENSION IF NOT EXISTS citus")
        _name_coordinator(conn, coordinator)
        for worker in workers:
            _join(conn, url, worker)
        schema.spread(conn, shards)
        setting = sql.SQL("ALTER DATABASE {} SET citus.node_connection_timeout = {}")
        conn.execute(setting.format(sql.Identifier(conn.info.dbname), _CONNECT_TIMEOUT))


def add_node(url: str, worker: Node) -> bool:
    """False if it is a worker already. It holds no owner until shards are moved to it."""
    with coordinating(url, f"add the worker {worker}") as conn:
        return _join(conn, url, worker)
