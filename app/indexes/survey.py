"""Compares the indexes that owners have with those that they should have."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from app.context import Snip
from app.database.connection import id_array
from app.indexes.catalogue import Index, read_indexes
from app.vectors.kinds import DEFAULT_KIND, KINDS
from app.vectors.nearest import VectorSet

NO_INDEX = "none"  # an operator's choice, beside the kinds
# An owner that hovers at the threshold must not build and drop by turns.
_KEPT_DOWN_TO = 0.8


class Standing(NamedTuple):
    """One owner's indexes for one model."""

    vectors: VectorSet
    choice: str | None
    wanted: str | None  # the kind that it should have
    indexes: list[Index]

    @property
    def sound(self) -> Index | None:
        """The newest index that is all that it should be."""
        fitting = (i for i in reversed(self.indexes) if i.kind == self.wanted and i.valid)
        return next((i for i in fitting if not _is_outgrown(i, self.vectors.vectors)), None)

    @property
    def problem(self) -> str | None:
        if not all(index.valid for index in self.indexes):
            return "invalid"
        if self.wanted and not self.sound:
            return "outdated" if self.indexes else "missing"
        if len(self.indexes) > bool(self.wanted):
            return "surplus"
        return "unrecorded" if self.vectors.index_kind != self.wanted else None


def _is_outgrown(index: Index, vectors: int) -> bool:
    """Building anew is quicker than vacuuming half a graph, and IVFFlat's lists go stale."""
    has_lists = KINDS[index.kind].method == "ivfflat"
    return vectors < index.built_for / 2 or (has_lists and vectors > index.built_for * 2)


def _wanted(vectors: int, choice: str | None, is_indexed: bool, threshold: int) -> str | None:
    if choice == NO_INDEX or not vectors:
        return None
    is_large = vectors > threshold * (_KEPT_DOWN_TO if is_indexed else 1)
    return choice or (DEFAULT_KIND if is_large else None)


def survey(
    snip: Snip,
    owner_ids: Collection[int] | None = None,
    *,
    state: str = "active",
    small_too: bool = False,
) -> list[Standing]:
    """For the model in this state, and for indexes whose owner or model has gone."""
    threshold = snip.settings.index_threshold
    with snip.database.transaction(patient=True) as conn:
        # Indexes first: whatever one was built for is then seen too, unless it has gone.
        indexes = defaultdict(list)
        for index in read_indexes(conn):
            if owner_ids is None or index.owner_id in owner_ids:
                indexes[index.owner_id, index.model_id].append(index)
        states = dict(conn.execute("SELECT id, state FROM snip.models").fetchall())
        these = "true" if owner_ids is None else f"owner_id = ANY({id_array(owner_ids)})"
        notable = f"""vectors > {threshold:d} OR index_kind IS NOT NULL OR index_choice IS NOT NULL
            OR owner_id = ANY({id_array({owner_id for owner_id, _ in indexes})})"""
        models = id_array(model_id for model_id in states if states[model_id] == state != "retired")
        conn.execute("SET LOCAL enable_seqscan = on")
        rows = conn.execute(
            f"""SELECT owner_id, model_id, vectors, index_kind, candidates, index_choice
                FROM snip.vector_sets
                WHERE {these} AND model_id = ANY({models}) AND ({small_too or notable})
                ORDER BY owner_id"""
        ).fetchall()
    standings = []
    for *fields, choice in rows:
        vectors = VectorSet(*fields)
        own = indexes.pop((vectors.owner_id, vectors.model_id), [])
        wanted = _wanted(vectors.vectors, choice, any(i.valid for i in own), threshold)
        standings.append(Standing(vectors, choice, wanted, own))
    return standings + [
        Standing(VectorSet(owner_id, model_id, 0, None, None), None, None, orphans)
        for (owner_id, model_id), orphans in indexes.items()
        if states.get(model_id, "retired") in (state, "retired")
    ]
