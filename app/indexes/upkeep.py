"""Gives each owner the index that it should have. Every step is safe to interrupt and repeat."""

import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from app.context import Snip
from app.database.connection import Connection, owner_sql
from app.database.jobs import POLL_SECONDS, lease
from app.errors import SnipError
from app.indexes.building import create_index, drop_index
from app.indexes.catalogue import leaves_of, read_builds
from app.indexes.survey import Standing, suitable_kind, survey
from app.indexes.vacuuming import vacuum_after_load
from app.owners.owner import lock_owners
from app.vectors.kinds import DEFAULT_KIND
from app.vectors.sets import OwnIndex, VectorSet


def settle(snip: Snip, owner_ids: Collection[int]) -> None:
    """After a load: returns once these owners are searched as quickly as they can be."""
    mend_indexes(snip, set(owner_ids))
    vacuum_after_load(snip, owner_ids)  # second, as it skips a table that a build has locked


def drop_owner_indexes(snip: Snip, owner_id: int) -> None:
    """For an owner whose rows have been deleted."""
    for state in "active", "next":
        mend_indexes(snip, [owner_id], state=state)


def mend_indexes(
    snip: Snip,
    owner_ids: Collection[int] | None = None,
    *,
    state: str = "active",
    wait: bool = True,
) -> None:
    """Builds and drops what is due. Without `wait`, it leaves what others are working on.

    One owner's failure does not hold up the others, and is raised at the end.
    """
    due = [s.vectors.owner_id for s in survey(snip, owner_ids, state=state) if s.problem]
    failures = []
    for owner_id in dict.fromkeys(due):
        try:
            with _turn(snip, owner_id, wait=wait) as leaf:
                if leaf:
                    _mend_owner(snip, owner_id, state, leaf)
        except SnipError as error:
            failures.append(error)
    if failures:
        raise failures[0]


def choose_index(snip: Snip, owner_id: int, choice: str | None, *, anew: bool = False) -> None:
    """Keeps the owner on a kind of index, or on none. With None its vectors decide again."""

    def record(conn: Connection) -> int:
        lock_owners(conn, [owner_id])
        update = f"UPDATE snip.vector_sets SET index_choice = %s WHERE {owner_sql(owner_id)}"
        return conn.execute(update, [choice]).rowcount

    with _turn(snip, owner_id, wait=True) as leaf:
        assert leaf
        if not snip.database.write(record, patient=True):
            raise SnipError("not_found", f"Owner {owner_id} has no vectors.")
        for standing in survey(snip, [owner_id]):
            if standing.wanted:
                with snip.database.transaction() as conn:
                    kind = choice or suitable_kind(conn, standing.vectors)
                if anew or kind != standing.wanted:
                    _build(snip, standing.vectors, kind, leaf)
        _mend_owner(snip, owner_id, "active", leaf)


def suitable_choice(snip: Snip, owner_id: int) -> str:
    """The kind of index that the owner would get if it were large."""
    standings = survey(snip, [owner_id], small_too=True)
    with snip.database.transaction() as conn:
        return suitable_kind(conn, standings[0].vectors) if standings else DEFAULT_KIND


@contextmanager
def _turn(snip: Snip, owner_id: int, *, wait: bool) -> Iterator[str | None]:
    """Yields the owner's partition once nobody else works on it, or without `wait` maybe None.

    It is one job for each partition, as two concurrent builds on one table deadlock.
    """
    with snip.database.transaction() as conn:
        [leaf] = leaves_of(conn, [owner_id])
    with lease(snip.database, f"index {leaf}", math.inf if wait else 0) as is_ours:
        # Postgres finishes the build of a process that was killed, and its index is then taken.
        while (is_busy := not is_ours or _is_building(snip, leaf)) and wait:
            time.sleep(POLL_SECONDS)
        yield None if is_busy else leaf


def _mend_owner(snip: Snip, owner_id: int, state: str, leaf: str) -> None:
    while due := [s for s in survey(snip, [owner_id], state=state) if s.problem]:
        _take_step(snip, due[0], leaf)


def _is_building(snip: Snip, leaf: str) -> bool:
    with snip.database.transaction() as conn:
        return any(build.leaf == leaf for build in read_builds(conn))


def _take_step(snip: Snip, standing: Standing, leaf: str) -> None:
    """An old index serves until its successor does."""
    vectors, indexes = standing.vectors, standing.indexes
    if invalid := [index for index in indexes if not index.valid]:
        drop_index(snip, invalid[0].name)
    elif vectors.own_index and all(index.name != vectors.own_index.name for index in indexes):
        _record(snip, vectors, None)
    elif standing.wanted and not standing.sound:
        _build(snip, vectors, standing.wanted, leaf)
    elif vectors.own_index != standing.record:
        _record(snip, vectors, standing.record)
    else:
        drop_index(snip, next(index.name for index in indexes if index != standing.sound))


def _build(snip: Snip, vectors: VectorSet, kind: str, leaf: str) -> None:
    _record(snip, vectors, create_index(snip, vectors, kind, leaf))


def _record(snip: Snip, vectors: VectorSet, index: OwnIndex | None) -> None:
    """Tells searches which index to use. A count of candidates holds only for its own plan."""

    def work(conn: Connection) -> None:
        lock_owners(conn, [vectors.owner_id])
        conn.execute(
            "UPDATE snip.vector_sets SET index_kind = %s, index_name = %s, crowds = %s,"
            f" candidates = NULL WHERE {vectors.where}",
            index or [None] * len(OwnIndex._fields),
        )

    snip.database.write(work, patient=True)
