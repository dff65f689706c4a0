"""What a search must know of its owner, read in one round trip."""

from typing import Any, NamedTuple

from app.database.connection import Connection, owner_sql
from app.owners import owner
from app.owners.owner import Owner
from app.vectors import models
from app.vectors.models import Model
from app.vectors.nearest import VectorSet

# With sorting priced out, an owner's vector index is used whatever the statistics say.
SEARCH_SETTINGS = "SET LOCAL enable_sort = off; SET LOCAL enable_bitmapscan = off;"


class State(NamedTuple):
    owner: Owner
    model: Model
    vectors: VectorSet
    owner_gate: dict[str, Any] | None
    vectors_pending: bool


def read_state(conn: Connection, owner_id: int) -> State | None:
    """None for an owner with no links."""
    this = owner_sql(owner_id)
    row = conn.execute(
        f"""SELECT o.*, m.*, coalesce(v.vectors, 0), v.index_kind, v.candidates, v.gate,
                EXISTS (SELECT FROM snip.backlog WHERE {this} AND model_id = m.id)
            FROM (SELECT {owner.COLUMNS} FROM snip.owners WHERE {this} AND links > 0) AS o
            CROSS JOIN (SELECT {models.COLUMNS} FROM snip.models WHERE state = 'active') AS m
            LEFT JOIN snip.vector_sets AS v ON v.{this} AND v.model_id = m.id""",
        binary=True,
    ).fetchone()
    if row is None:
        return None
    model = Model._make(row[6:12])
    return State(Owner(*row[:6]), model, VectorSet(owner_id, model.id, *row[12:15]), *row[15:])
