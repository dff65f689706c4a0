"""Connections and transactions, and the one place where Postgres's errors become ours."""

import random
import threading
import time
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

import orjson
import psycopg
from pgvector.psycopg.vector import register_vector_info
from psycopg import errors, generators, pq
from psycopg.abc import PQGen
from psycopg.conninfo import conninfo_to_dict
from psycopg.types import TypeInfo
from psycopg.types.json import set_json_dumps, set_json_loads

from app.database.schema import extension_schema, require_current
from app.errors import SnipError

Connection = psycopg.Connection[Any]
T = TypeVar("T")

_ATTEMPTS = 8
_PREPARED_AFTER = 2
# Citus raises the last two for a write that waited while a shard was split.
_RETRIED = errors.DeadlockDetected, errors.SerializationFailure, errors.InternalError_
# A COPY's errors lose their codes there: these are of a split, and of a worker that is stopping.
_PASSING_FAULTS = "could not find valid entry for shard", "terminating connection"
# The URL outranks these. Keepalives find a peer that has vanished without closing its socket.
_DEFAULTS = {
    "connect_timeout": 3,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "fallback_application_name": "snip",
}

# Runs last in each transaction that may write, under its locks, and raises to undo it.
commit_check: ContextVar[Callable[[Connection], None] | None] = ContextVar("check", default=None)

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


def is_direct(conn: Connection) -> bool:
    """Whether no pooler stands in between. One would make up the process id that it announces."""
    [(pid,)] = conn.execute("SELECT pg_backend_pid()")
    return bool(pid == conn.info.backend_pid)


def id_list(ids: Iterable[int]) -> str:
    """Integers as an array's text, which is quicker to send than a list."""
    return "{" + orjson.dumps(array("q", ids).tolist())[1:-1].decode() + "}"


def id_array(ids: Iterable[int]) -> str:
    return f"'{id_list(ids)}'"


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
    except errors.InternalError_ as error:
        if not str(error).startswith(_PASSING_FAULTS):
            raise
        raise SnipError("overloaded", "The cluster is changing. Try again shortly.") from error
    except (errors.UndefinedTable, errors.InvalidSchemaName) as error:
        message = "The database has lost its schema. Run `snip db upgrade`."
        raise SnipError("database_unsuitable", message) from error
    except (psycopg.OperationalError, errors.ReadOnlySqlTransaction) as error:
        cause = str(error).strip().partition("\n")[0]  # later lines can quote a user's text
        raise SnipError("database_unavailable", f"The database is unavailable: {cause}") from error


class Loan(NamedTuple):
    """A connection's time out of the pool."""

    since: float
    patient: bool


def _run(conn: Connection, statements: str) -> bool:
    """Whether they all succeeded. A cursor would wrap a result for each, and that takes longer.

    They go in one round trip but as separate messages: for each SET that Citus passes on, it
    sends its workers the whole message that held it.
    """
    pgconn, parts = conn.pgconn, list(filter(bytes.strip, statements.encode().split(b";")))

    def exchange() -> PQGen[bool]:
        yield from generators.send(pgconn)
        results = []
        for _ in range(len(parts) + 1):  # the last is the end of the pipeline
            results += yield from generators.fetch_many(pgconn)
        return sum(result.status == pq.ExecStatus.COMMAND_OK for result in results) == len(parts)

    try:
        pgconn.enter_pipeline_mode()
        for part in parts:
            pgconn.send_query_params(part, None)
        pgconn.pipeline_sync()
        succeeded = conn.wait(exchange())
        pgconn.exit_pipeline_mode()
    except psycopg.OperationalError:
        return False
    return succeeded


class Database:
    """A pool that connects in the caller's thread.

    So a database that is down fails at once, and one that is back serves at once. psycopg_pool
    waits out a timeout in the first case and a back-off in the second.
    """

    def __init__(self, locate: Callable[[], str], size: int, timeout: float | None) -> None:
        self._timeout = timeout
        self._slots = threading.BoundedSemaphore(size)
        self._idle: list[Connection] = []
        self.url = locate()
        # For a server's watchdog, which alone sets `hanging` and clears `refused`.
        self.loans: dict[Connection, Loan] = {}
        self.answered_at = 0.0
        self.hanging = False
        self.refused = False
        with translated_errors(), self.connect() as conn:
            require_current(conn)
            self._is_direct = is_direct(conn)
            self._extensions = extension_schema(conn)
            self._vector_type = TypeInfo.fetch(conn, f"{self._extensions}.vector")
        self._settings = _SETTINGS.format(extensions=self._extensions)

    def connect(self, **options: Any) -> Connection:
        """A bare connection, outside the pool."""
        chosen: dict[str, Any] = _DEFAULTS | conninfo_to_dict(self.url, **options)
        chosen["client_encoding"] = "UTF8"
        try:
            return psycopg.connect(autocommit=True, prepare_threshold=None, **chosen)
        except psycopg.OperationalError:
            self.refused = True
            raise

    def _open(self) -> Connection:
        conn = self.connect()
        register_vector_info(conn, self._vector_type)
        set_json_dumps(orjson.dumps, conn)
        set_json_loads(orjson.loads, conn)
        return conn

    def _begin(self, statements: str, patient: bool) -> Connection:
        while not self.hanging:
            try:
                conn, is_new = self._idle.pop(), False  # the last used has the warmest caches
            except IndexError:
                conn, is_new = self._open(), True
            self.loans[conn] = Loan(time.monotonic(), patient)
            if _run(conn, statements):
                self.answered_at = time.monotonic()
                return conn
            del self.loans[conn]
            message = conn.pgconn.get_error_message()
            conn.close()
            if is_new:
                raise psycopg.OperationalError(message)
        raise psycopg.OperationalError("it does not answer")

    @contextmanager
    def transaction(
        self, *, snapshot: bool = False, patient: bool = False, settings: str = ""
    ) -> Iterator[Connection]:
        """Commits at the end. A `snapshot` only reads.

        In a `patient` one a statement may take any time, but a server's wait for a lock may not.
        """
        begin = "BEGIN ISOLATION LEVEL " + (
            "REPEATABLE READ READ ONLY" if snapshot else "READ COMMITTED"
        )
        limit = 0 if self._timeout is None else max(1, round(self._timeout * 1000))
        limits = f"SET LOCAL statement_timeout = {0 if patient else limit};"
        if patient:
            limits += f"SET LOCAL lock_timeout = {limit};"
        if not self._slots.acquire(timeout=self._timeout):
            raise SnipError("overloaded", "Every database connection is busy. Try again shortly.")
        try:
            with translated_errors():
                conn = self._begin(f"{begin};{self._settings}{limits}{settings}", patient)
                try:
                    yield conn
                    if not snapshot and (check := commit_check.get()):
                        check(conn)
                    conn.commit()
                finally:
                    self._take_back(conn)
        finally:
            self._slots.release()

    def _take_back(self, conn: Connection) -> None:
        status = pq.TransactionStatus
        if conn.pgconn.transaction_status in (status.INTRANS, status.INERROR):
            _run(conn, "ROLLBACK")
        del self.loans[conn]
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
                if not isinstance(error.__cause__, _RETRIED) or attempt == _ATTEMPTS:
                    raise
            time.sleep(random.uniform(0, 0.05 * attempt))
            attempt += 1

    @contextmanager
    def session(self) -> Iterator[Connection]:
        """A connection of its own, outside any transaction: for VACUUM and concurrent builds."""
        with translated_errors(), self._open() as conn:
            yield conn

    @contextmanager
    def keeping_plans(self, conn: Connection) -> Iterator[None]:
        """Prepares the statements that keep coming, unless a pooler would lose them.

        They must name their owner as a literal, or the kept plan could not use its partial index.
        """
        conn.prepare_threshold = _PREPARED_AFTER if self._is_direct else None
        try:
            yield
        finally:
            conn.prepare_threshold = None

    def qualified(self, name: str) -> str:
        """An extension's type or function, named so that a `session` finds it."""
        return f"{self._extensions}.{name}"

    def close(self) -> None:
        """Closes the idle connections. The pool can still open new ones."""
        with suppress(IndexError):
            while True:
                self._idle.pop().close()
