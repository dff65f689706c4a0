"""What a search must know of its owner, read in one round trip."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from app.context import Snip
from app.database.connection import Connection, owner_sql
from app.errors import SnipError
from app.owners import owner
from app.owners.owner import Owner
from app.search.scale import UNMEASURED, Scale, learn_scale, stored_scale
from app.vectors import models, sets
from app.vectors.kinds import SCAN_SETTINGS
from app.vectors.models import Model
from app.vectors.sets import VectorSet, vector_set

log = logging.getLogger(__name__)

# With sorting priced out, an owner's vector index is used whatever the statistics say.
SEARCH_SETTINGS = f"SET LOCAL enable_sort = off; SET LOCAL enable_bitmapscan = off; {SCAN_SETTINGS}"
# Planning would take longer than running, and no parameter changes what the best plan is.
_PLAN_ONCE = "SET LOCAL plan_cache_mode = force_generic_plan;"


class State(NamedTuple):
    owner: Owner
    model: Model
    vectors: VectorSet
    owner_gate: dict[str, Any] | None
    vectors_pending: bool

    @property
    def scale(self) -> Scale:
        return stored_scale(self.model) or UNMEASURED


def read_state(conn: Connection, owner_id: int) -> State | None:
    """None for an owner with no links."""
    this = owner_sql(owner_id)
    row = conn.execute(
        f"""SELECT o.*, m.*, {sets.COLUMNS}, v.gate,
                EXISTS (SELECT FROM snip.backlog WHERE {this} AND model_id = m.id)
            FROM (SELECT {owner.COLUMNS} FROM snip.owners WHERE {this} AND links > 0) AS o
            CROSS JOIN (SELECT {models.COLUMNS} FROM snip.models WHERE state = 'active') AS m
            LEFT JOIN snip.vector_sets AS v ON v.{this} AND v.model_id = m.id""",
        binary=True,
    ).fetchone()
    if row is None:
        return None
    model = Model._make(row[6:12])
    return State(Owner(*row[:6]), model, vector_set(owner_id, model.id, row[12:-2]), *row[-2:])


@contextmanager
def searching(
    snip: Snip, owner_id: int, *, by_meaning: bool
) -> Iterator[tuple[Connection, State | None]]:
    """A search's snapshot. The first one to use a model measures it first."""
    settings = SEARCH_SETTINGS + _PLAN_ONCE
    with (
        snip.database.transaction(snapshot=True, settings=settings) as conn,
        snip.database.keeping_plans(conn),
    ):
        state = read_state(conn, owner_id)
        if state is None or not by_meaning or stored_scale(state.model):
            yield conn, state
            return
    try:
        learn_scale(snip, state.model)
    except SnipError as error:
        log.warning("no relevance gate until the model can be measured: %s", error)
    with searching(snip, owner_id, by_meaning=False) as snapshot:
        yield snapshot
