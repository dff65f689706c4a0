"""Connections and transactions, and the one place where Postgres's errors become ours."""

import random
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import orjson
import psycopg
from pgvector.psycopg.vector import register_vector_info
from psycopg import errors, pq
from psycopg.types import TypeInfo
from psycopg.types.json import set_json_dumps, set_json_loads

from app.database.schema import extension_schema, require_current
from app.errors import SnipError

Connection = psycopg.Connection[Any]
T = TypeVar("T")

_ATTEMPTS = 8
_CONNECT_SECONDS = 3

# SET LOCAL, because a session's settings leak through a pooler. The first line makes Citus pass
# the rest on to its workers. Our queries all follow an index, whatever stale statistics say.
_SETTINGS = """
    SET LOCAL citus.propagate_set_commands = 'local';
    SET LOCAL search_path = snip, {extensions};
    SET LOCAL TimeZone = 'UTC';
    SET LOCAL jit = off;
    SET LOCAL max_parallel_workers_per_gather = 0;
    SET LOCAL enable_seqscan = off;
"""


def owner_sql(owner_id: int) -> str:
    """The owner as a literal: the planner needs it to pick a partition, shard or partial index."""
    return f"owner_id = {owner_id:d}"


def id_array(ids: Iterable[int]) -> str:
    """Integers as an SQL array literal, which is quicker to send than a list parameter."""
    return "'{" + ",".join(map("{:d}".format, ids)) + "}'"


def copy_rows(
    conn: Connection, table: str, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]
) -> None:
    """COPY into `table`. `columns` maps names to Postgres types."""
    if rows == []:
        return
    form = "text" if "tsvector" in columns.values() else "binary"  # psycopg has no binary tsvector
    with conn.cursor().copy(
        f"COPY {table} ({', '.join(columns)}) FROM STDIN (FORMAT {form})"
    ) as copy:
        copy.set_types(["text" if kind == "tsvector" else kind for kind in columns.values()])
        for row in rows:
            copy.write_row(row)


@contextmanager
def translated_errors() -> Iterator[None]:
    try:
        yield
    except (errors.QueryCanceled, errors.LockNotAvailable, errors.TransactionRollback) as error:
        raise SnipError("overloaded", "The database is too busy. Try again shortly.") from error
    except (errors.DeadlockDetected, errors.SerializationFailure) as error:
        raise SnipError("overloaded", "Too many writes collide. Try again shortly.") from error
    except (errors.UndefinedTable, errors.InvalidSchemaName) as error:
        message = "The database has lost its schema. Run `snip db upgrade`."
        raise SnipError("database_unsuitable", message) from error
    except psycopg.OperationalError as error:
        cause = str(error).strip().partition("\n")[0]
        raise SnipError("database_unavailable", f"The database is unavailable: {cause}") from error


class Database:
    """A pool that connects in the caller's thread.

    So a database that is down fails at once, and one that is back serves at once. psycopg_pool
    waits out a timeout in the first case and a back-off in the second.
    """

    def __init__(self, locate: Callable[[], str], size: int, timeout: float | None) -> None:
        self._locate = locate
        self._timeout = timeout
        self._slots = threading.BoundedSemaphore(size)
        self._idle: list[Connection] = []
        self.url = locate()
        with translated_errors(), self._connect() as conn:
            require_current(conn)
            self._extensions = extension_schema(conn)
            self._vector_type = TypeInfo.fetch(conn, f"{self._extensions}.vector")
        self._settings = _SETTINGS.format(extensions=self._extensions)

    def _connect(self) -> Connection:
        # No prepared statements: poolers lose them, and their generic plans skip partial indexes.
        return psycopg.connect(
            self.url,
            autocommit=True,
            prepare_threshold=None,
            connect_timeout=_CONNECT_SECONDS,
            client_encoding="UTF8",
            fallback_application_name="snip",
        )

    def _open(self) -> Connection:
        conn = self._connect()
        register_vector_info(conn, self._vector_type)
        set_json_dumps(orjson.dumps, conn)
        set_json_loads(orjson.loads, conn)
        return conn

    def _begin(self, statements: str) -> Connection:
        while True:
            try:
                conn, is_new = self._idle.pop(), False  # the last used has the warmest caches
            except IndexError:
                conn, is_new = self._open(), True
            # Straight through libpq: a cursor would wrap a result for each of these statements.
            if conn.pgconn.exec_(statements.encode()).status == pq.ExecStatus.COMMAND_OK:
                return conn
            message = conn.pgconn.get_error_message()
            conn.close()
            if is_new:
                raise psycopg.OperationalError(message)

    @contextmanager
    def transaction(
        self, *, snapshot: bool = False, patient: bool = False, settings: str = ""
    ) -> Iterator[Connection]:
        """Commits at the end. A `snapshot` only reads; a `patient` one has no time limit."""
        begin = "BEGIN ISOLATION LEVEL " + (
            "REPEATABLE READ READ ONLY" if snapshot else "READ COMMITTED"
        )
        limit = 0 if patient or self._timeout is None else max(1, round(self._timeout * 1000))
        if not self._slots.acquire(timeout=self._timeout):
            raise SnipError("overloaded", "Every database connection is busy. Try again shortly.")
        try:
            with translated_errors():
                conn = self._begin(
                    f"{begin};{self._settings}SET LOCAL statement_timeout = {limit};{settings}"
                )
                try:
                    yield conn
                    conn.commit()
                finally:
                    self._take_back(conn)
        finally:
            self._slots.release()

    def _take_back(self, conn: Connection) -> None:
        status = pq.TransactionStatus
        if conn.pgconn.transaction_status in (status.INTRANS, status.INERROR):
            conn.pgconn.exec_(b"ROLLBACK")
        if conn.pgconn.transaction_status == status.IDLE:
            self._idle.append(conn)
        else:
            conn.close()

    def write(self, work: Callable[[Connection], T], *, patient: bool = False) -> T:
        """Runs `work` in a transaction, and again if Postgres picks it to break a deadlock."""
        attempt = 1
        while True:
            try:
                with self.transaction(patient=patient) as conn:
                    return work(conn)
            except SnipError as error:
                if not isinstance(error.__cause__, errors.DeadlockDetected) or attempt == _ATTEMPTS:
                    raise
            time.sleep(random.uniform(0, 0.05 * attempt))
            attempt += 1

    @contextmanager
    def session(self) -> Iterator[Connection]:
        """A connection of its own, outside any transaction: for VACUUM and concurrent builds."""
        with translated_errors(), self._open() as conn:
            yield conn

    def qualified(self, name: str) -> str:
        """An extension's type or function, named so that a `session` finds it."""
        return f"{self._extensions}.{name}"

    def revive(self) -> None:
        """Starts the embedded server again if it has died."""
        self.url = self._locate()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
