"""Going over every link in short transactions, with no writer's work missed."""

import time
from collections.abc import Iterator

from app.context import Snip
from app.database.jobs import POLL_SECONDS

_LINKS_AT_ONCE = 5_000


def wait_for_writers(snip: Snip) -> None:
    """Returns once the writes now under way have ended. It holds nobody up.

    A writer locks its owners before it reads the models, even an owner that it is creating.
    """

    def writers() -> set[str]:
        with snip.database.transaction() as conn:
            rows = conn.execute(
                """SELECT virtualtransaction FROM pg_locks
                    WHERE relation = 'snip.owners'::regclass AND mode = 'RowExclusiveLock' AND
                    database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
            )
            return {row[0] for row in rows.fetchall()}

    earlier = writers()
    while earlier := earlier & writers():
        time.sleep(POLL_SECONDS)


def link_ranges(snip: Snip) -> Iterator[tuple[int, int, int]]:
    """(owner, first id, end) for all the link ids that have been given out."""
    with snip.database.transaction(snapshot=True, patient=True) as conn:
        owners = conn.execute("SELECT owner_id, next_link_id FROM snip.owners").fetchall()
    for owner_id, next_link_id in owners:
        for first in range(0, next_link_id, _LINKS_AT_ONCE):
            yield owner_id, first, first + _LINKS_AT_ONCE
