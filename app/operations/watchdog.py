"""Watches a server's database: ends the waits on one that hangs, and restarts one that crashed."""

import logging
import os
import selectors
import socket
import threading
import time
from contextlib import closing, suppress

import psycopg
from psycopg import pq

from app.context import Snip
from app.database.connection import Connection
from app.database.embedded.server import EmbeddedServer
from app.errors import SnipError

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_SUSPICIOUS_SECONDS = 0.5
_PROBE_SECONDS = 2
_PAUSE_SECONDS = 1.0


def _cut(conn: Connection) -> None:
    """Wakes the thread that waits on this connection, with an error."""
    with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(conn.fileno())) as copy:
        copy.shutdown(socket.SHUT_RDWR)


class Watchdog(threading.Thread):
    """Postgres enforces the time limits, so they are of no use when it is frozen or cut off."""

    def __init__(self, snip: Snip) -> None:
        super().__init__(name="snip-watchdog", daemon=True)
        self._settings, self._database = snip.settings, snip.database
        self._stopping = threading.Event()

    def stop(self) -> None:
        self._stopping.set()

    def run(self) -> None:
        while not self._stopping.wait(_TICK_SECONDS):
            if self._database.refused or self._waiting(_SUSPICIOUS_SECONDS, patient=True):
                self._examine()
                self._stopping.wait(_PAUSE_SECONDS)

    def _waiting(self, seconds: float, *, patient: bool) -> list[Connection]:
        """Those that wait for Postgres, in a transaction that is older than this."""
        before = time.monotonic() - seconds
        return [
            conn
            for conn, loan in self._database.loans.copy().items()
            if loan.since < before
            and (patient or not loan.patient)
            and conn.pgconn.transaction_status == pq.TransactionStatus.ACTIVE
        ]

    def _examine(self) -> None:
        database, limit = self._database, self._settings.statement_timeout
        database.refused = False
        while self._hangs() and not self._stopping.is_set():
            if not database.hanging:
                log.error("the database does not answer; requests get 503 until it does")
            # A long job is worth keeping through a short stall, so it gets one more probe.
            long_jobs = self._waiting(limit, patient=True) if database.hanging else []
            database.hanging = True
            for conn in {*self._waiting(0, patient=False), *long_jobs}:
                _cut(conn)
            database.close()
        if database.hanging:
            database.hanging = False
            log.info("the database has stopped hanging")
        # One connection can be lost while the others work.
        for conn in self._waiting(3 * limit + _PROBE_SECONDS, patient=False):
            _cut(conn)
        if database.refused and not self._settings.database_url:
            self._restart_if_crashed()

    def _hangs(self) -> bool:
        """On a busy machine the probe alone can be slow, while requests get their answers."""
        began = time.monotonic()
        return self._probe_times_out() and self._database.answered_at < began + _TICK_SECONDS

    def _probe_times_out(self) -> bool:
        """A refusal is no hang: requests then fail quickly by themselves."""
        try:
            with (
                closing(self._database.connect(connect_timeout=_PROBE_SECONDS)) as conn,
                selectors.DefaultSelector() as selector,
            ):
                conn.pgconn.send_query(b"SELECT 1")  # a pooler accepts connections by itself
                selector.register(conn.fileno(), selectors.EVENT_READ)
                return not selector.select(_PROBE_SECONDS)
        except psycopg.OperationalError as error:
            return isinstance(error, psycopg.errors.ConnectionTimeout)

    def _restart_if_crashed(self) -> None:
        server = EmbeddedServer(self._settings.home, self._settings.cache)
        try:
            # `snip db stop` holds the lock until the server has ended and removed this file.
            with server.lock():
                crashed = (server.data / "postmaster.pid").exists() and not server.is_ready()
            if crashed:
                log.error("the embedded Postgres has crashed; starting it again")
                server.start()
        except (SnipError, OSError) as error:
            log.error("cannot start the embedded Postgres: %s", error)
