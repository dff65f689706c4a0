"""The durable queue of links that have no vectors yet for a model.

A worker claims rows by moving `available_at` ahead, so those of a worker that dies come back by
themselves. All changes need the owner's lock.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime, timedelta
from enum import IntEnum
from typing import NamedTuple

from app.database.connection import Connection, copy_rows, id_array, owner_sql
from app.owners.owner import lock_owners

LEASE = timedelta(seconds=15)
_COLUMNS = {
    "owner_id": "int8",
    "model_id": "int2",
    "link_id": "int4",
    "text_hash": "int8",
    "priority": "int2",
    "available_at": "timestamptz",
}


class Priority(IntEnum):
    LIVE = 0
    BULK = 1


class Task(NamedTuple):
    owner_id: int
    model_id: int
    link_id: int
    text_hash: int


def by_owner_and_model(tasks: Iterable[Task]) -> dict[tuple[int, int], list[int]]:
    link_ids = defaultdict(list)
    for task in tasks:
        link_ids[task.owner_id, task.model_id].append(task.link_id)
    return link_ids


def _where(owner_id: int, model_ids: Iterable[int], link_ids: Iterable[int]) -> str:
    return (
        f"{owner_sql(owner_id)} AND model_id = ANY({id_array(model_ids)})"
        f" AND link_id = ANY({id_array(link_ids)})"
    )


def enqueue(conn: Connection, tasks: Iterable[Task], priority: Priority, at: datetime) -> None:
    copy_rows(conn, "snip.backlog", _COLUMNS, [(*task, int(priority), at) for task in tasks])


def cancel(
    conn: Connection, owner_id: int, model_ids: Iterable[int], link_ids: Iterable[int]
) -> None:
    conn.execute(f"DELETE FROM snip.backlog WHERE {_where(owner_id, model_ids, link_ids)}")


def waiting(conn: Connection, owner_id: int, model_id: int, link_ids: Iterable[int]) -> list[Task]:
    """The tasks for these links, claimed or not."""
    where = _where(owner_id, [model_id], link_ids)
    rows = conn.execute(
        f"SELECT owner_id, model_id, link_id, text_hash FROM snip.backlog WHERE {where}"
    )
    return list(map(Task._make, rows.fetchall()))


def _of(model_id: int, owner_ids: Collection[int] | None) -> str:
    owners = "" if owner_ids is None else f" AND owner_id = ANY({id_array(owner_ids)})"
    return f"model_id = {model_id:d}{owners}"


def count(conn: Connection, model_id: int, owner_ids: Collection[int] | None = None) -> int:
    select = f"SELECT count(*) FROM snip.backlog WHERE {_of(model_id, owner_ids)}"
    return int(conn.execute(select).fetchall()[0][0])


def is_empty(conn: Connection, model_id: int, owner_ids: Collection[int] | None = None) -> bool:
    select = f"SELECT 1 FROM snip.backlog WHERE {_of(model_id, owner_ids)} LIMIT 1"
    return conn.execute(select).fetchone() is None


def some(conn: Connection, model_id: int, most: int) -> list[Task]:
    """Any of the model's tasks, claimed or not."""
    rows = conn.execute(
        "SELECT owner_id, model_id, link_id, text_hash FROM snip.backlog"
        f" WHERE {_of(model_id, None)} LIMIT {most:d}"
    )
    return list(map(Task._make, rows.fetchall()))


def claim(
    conn: Connection, model_id: int, owner_ids: Collection[int] | None, most: int
) -> list[Task]:
    """Takes the most urgent tasks that nobody holds."""
    # Walk the index: sorting instead would read the whole backlog for each claim.
    conn.execute("SET LOCAL enable_sort = off; SET LOCAL enable_bitmapscan = off")
    while True:
        rows = conn.execute(
            "SELECT owner_id, model_id, link_id, text_hash FROM snip.backlog"
            f" WHERE {_of(model_id, owner_ids)} AND available_at <= %s"
            f" ORDER BY priority, available_at, owner_id, link_id LIMIT {most:d}",
            [now := database_time(conn)],
        ).fetchall()
        if not rows:
            return []
        lock_owners(conn, {row[0] for row in rows})
        if claimed := _postpone(conn, list(map(Task._make, rows)), now + LEASE, now):
            return claimed


def renew(conn: Connection, tasks: Sequence[Task]) -> None:
    lock_owners(conn, {task.owner_id for task in tasks})
    until = database_time(conn) + LEASE
    _postpone(conn, tasks, until, until)


def _postpone(
    conn: Connection, tasks: Sequence[Task], until: datetime, due: datetime
) -> list[Task]:
    postponed: list[Task] = []
    for (owner_id, model_id), link_ids in by_owner_and_model(tasks).items():
        rows = conn.execute(
            "UPDATE snip.backlog SET available_at = %s"
            f" WHERE {_where(owner_id, [model_id], link_ids)}"
            # As an expression, so that the planner does not take the other index for it.
            " AND (available_at <= %s) IS TRUE RETURNING owner_id, model_id, link_id, text_hash",
            [until, due],
        )
        postponed += map(Task._make, rows.fetchall())
    return postponed


def finish(conn: Connection, tasks: Sequence[Task]) -> set[Task]:
    """Removes the tasks, and returns those whose link has not changed or been done meanwhile."""
    lock_owners(conn, {task.owner_id for task in tasks})
    hashes = {task[:3]: task.text_hash for task in tasks}
    finished: set[Task] = set()
    for (owner_id, model_id), link_ids in by_owner_and_model(tasks).items():
        rows = conn.execute(
            f"DELETE FROM snip.backlog WHERE {_where(owner_id, [model_id], link_ids)}"
            " AND text_hash = (%s::bigint[])[array_position(%s::integer[], link_id)]"
            " RETURNING owner_id, model_id, link_id, text_hash",
            [[hashes[owner_id, model_id, link_id] for link_id in link_ids], link_ids],
        )
        finished.update(map(Task._make, rows.fetchall()))
    return finished


def database_time(conn: Connection) -> datetime:
    """Workers' clocks differ, so times come from the database's."""
    now: datetime = conn.execute("SELECT clock_timestamp()").fetchall()[0][0]
    return now
