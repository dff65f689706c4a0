"""An owner that holds a judged set for as long as it is being measured."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from app.context import Snip
from app.errors import SnipError
from app.indexes.upkeep import settle
from app.links.model import LinkInput
from app.links.writing import Supplied, Write, write_links
from app.progress import Advance, no_advance
from app.upkeep.embedding import drain
from app.upkeep.owners import delete_owner
from app.vectors.backlog import Priority

_BATCH = 1_000
_DAY_NS = 24 * 3600 * 10**9


def _remove(snip: Snip, owner_id: int) -> None:
    try:
        delete_owner(snip, owner_id)
    except SnipError as error:
        if error.code != "not_found":
            raise


def _remove_abandoned(snip: Snip) -> None:
    """A run that was killed leaves its owner behind. One that is a week old is taken for such."""
    week_ago = time.time_ns() - 7 * _DAY_NS
    with snip.database.transaction(snapshot=True, patient=True) as conn:
        abandoned = conn.execute(
            "SELECT owner_id FROM snip.owners WHERE owner_id BETWEEN %s AND %s",
            [-week_ago, -_DAY_NS],  # the demo's and the personal owner are nearer to zero
        ).fetchall()
    for (owner_id,) in abandoned:
        _remove(snip, owner_id)


@contextmanager
def trial_owner(
    snip: Snip,
    links: Iterable[tuple[LinkInput, Supplied | None]],
    advance: Advance = no_advance,
) -> Iterator[int]:
    """Its id is minus the time of its making, which no customer or other run can have."""
    _remove_abandoned(snip)
    owner_id = -time.time_ns()
    writes = (Write(owner_id, *link) for link in links)
    try:
        while batch := list(islice(writes, _BATCH)):
            write_links(snip, batch, priority=Priority.BULK)
        drain(snip, [owner_id], advance)
        settle(snip, [owner_id])
        yield owner_id
    finally:
        _remove(snip, owner_id)
