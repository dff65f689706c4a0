"""Leases on long jobs, so that two processes never run the same one.

They are rows, as advisory locks neither survive a pooler nor span a cluster's nodes.
"""

import logging
import math
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from app.database.connection import Connection, Database
from app.errors import SnipError

log = logging.getLogger(__name__)

# Short, because the job of a killed process waits this long.
LEASE_SECONDS = 5.0
POLL_SECONDS = 0.2
_EXPIRY = f"now() + interval '{LEASE_SECONDS} seconds'"


def is_running(conn: Connection, prefix: str) -> bool:
    """Whether someone holds a job whose name starts like this."""
    select = "SELECT 1 FROM snip.jobs WHERE starts_with(name, %s) AND expires_at > now()"
    return conn.execute(select, [prefix]).fetchone() is not None


def _take(database: Database, name: str, holder: str) -> bool:
    with database.transaction() as conn:
        conn.execute("DELETE FROM snip.jobs WHERE name = %s AND expires_at <= now()", [name])
        insert = f"INSERT INTO snip.jobs VALUES (%s, %s, {_EXPIRY}) ON CONFLICT DO NOTHING"
        return conn.execute(insert, [name, holder]).rowcount == 1


def _keep(database: Database, name: str, holder: str, done: threading.Event) -> None:
    renew = f"UPDATE snip.jobs SET expires_at = {_EXPIRY} WHERE name = %s AND holder = %s"
    while not done.wait(LEASE_SECONDS / 5):
        try:
            with database.transaction() as conn:
                conn.execute(renew, [name, holder])
        except SnipError as error:
            log.warning("cannot renew the lease on %s: %s", name, error)


@contextmanager
def lease(database: Database, name: str, patience: float = math.inf) -> Iterator[bool]:
    """Yields whether the job is ours, after waiting up to `patience` seconds for its holder.

    A holder that is cut off from the database loses its lease, so a job must be safe to repeat.
    """
    holder, deadline = uuid.uuid4().hex, time.monotonic() + patience
    while not _take(database, name, holder):
        if time.monotonic() >= deadline:
            yield False
            return
        time.sleep(POLL_SECONDS)
    done = threading.Event()
    keeper = threading.Thread(
        target=_keep, args=(database, name, holder, done), name="snip-lease", daemon=True
    )
    keeper.start()
    try:
        yield True
    finally:
        done.set()
        keeper.join()
        with suppress(SnipError), database.transaction() as conn:  # or else it expires
            conn.execute("DELETE FROM snip.jobs WHERE name = %s AND holder = %s", [name, holder])
