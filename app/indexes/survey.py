"""Compares the indexes that owners have with those that they should have."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from app.context import Snip
from app.database.connection import Connection, id_array
from app.indexes.catalogue import Index, read_indexes
from app.vectors import sets
from app.vectors.crowds import CROWD_COPIES, MOST_CROWDS, find_crowds, unpacked
from app.vectors.kinds import DEFAULT_KIND, KINDS, NARROW_KIND
from app.vectors.sets import OwnIndex, VectorSet, is_narrow, vector_set

NO_INDEX = "none"  # an operator's choice, beside the kinds
# An owner that hovers at the threshold must not build and drop by turns.
_KEPT_DOWN_TO = 0.8

_free_of_new_crowds: dict[str, int] = {}  # by an index's name, the count of vectors then


class Standing(NamedTuple):
    """One owner's indexes for one model."""

    vectors: VectorSet
    choice: str | None
    wanted: str | None  # the kind that it should have
    indexes: list[Index]
    sound: Index | None = None  # the newest index, if it is all that it should be

    @property
    def record(self) -> OwnIndex | None:
        """What searches should be told."""
        if self.sound and self.sound.omits_crowds:
            return self.vectors.own_index
        return self.sound and OwnIndex(self.sound.kind, self.sound.name)

    @property
    def problem(self) -> str | None:
        if not all(index.valid for index in self.indexes):
            return "invalid"
        if self.wanted and not self.sound:
            return "outdated" if self.indexes else "missing"
        if len(self.indexes) > bool(self.wanted):
            return "surplus"
        return "unrecorded" if self.vectors.own_index != self.record else None


def _is_outgrown(index: Index, vectors: int) -> bool:
    """Building anew is quicker than vacuuming half a graph, and IVFFlat's lists go stale."""
    has_lists = KINDS[index.kind].method == "ivfflat"
    return vectors < index.built_for / 2 or (has_lists and vectors > index.built_for * 2)


def _has_new_crowd(conn: Connection, index: Index, vectors: VectorSet) -> bool:
    """Looking takes a scan, so it is done only after the owner has grown by a crowd's size."""
    omitted = vectors.own_index.crowds if vectors.own_index and index.omits_crowds else b""
    known = {bits.tobytes() for bits in unpacked(omitted)["bits"]}
    looked_at = _free_of_new_crowds.get(index.name, index.built_for)
    if abs(vectors.vectors - looked_at) < CROWD_COPIES or len(known) == MOST_CROWDS:
        return False
    crowds = find_crowds(conn, vectors.where, 2 * CROWD_COPIES)
    if any(bits.tobytes() not in known for bits in crowds["bits"]):
        return True
    _free_of_new_crowds[index.name] = vectors.vectors
    return False


def suitable_kind(conn: Connection, vectors: VectorSet) -> str:
    return NARROW_KIND if is_narrow(conn, vectors) else DEFAULT_KIND


def _standing(
    conn: Connection, vectors: VectorSet, choice: str | None, indexes: list[Index], threshold: int
) -> Standing:
    # An index whose crowds were never recorded cannot be asked, so it is as good as invalid.
    recorded = vectors.own_index and vectors.own_index.name
    indexes = [
        index._replace(valid=False) if index.omits_crowds and index.name != recorded else index
        for index in indexes
    ]
    newest = next((index for index in reversed(indexes) if index.valid), None)
    is_large = vectors.vectors > threshold * (_KEPT_DOWN_TO if newest else 1)
    if choice == NO_INDEX or not vectors.vectors or not (choice or is_large):
        return Standing(vectors, choice, None, indexes)
    wanted = choice or (newest.kind if newest else suitable_kind(conn, vectors))
    if newest and (
        newest.kind != wanted
        or _is_outgrown(newest, vectors.vectors)
        or _has_new_crowd(conn, newest, vectors)
    ):
        newest = None
    return Standing(vectors, choice, wanted, indexes, newest)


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
            f"""SELECT owner_id, model_id, index_choice, {sets.COLUMNS}
                FROM snip.vector_sets
                WHERE {these} AND model_id = ANY({models}) AND ({small_too or notable})
                ORDER BY owner_id"""
        ).fetchall()
        standings = [
            _standing(
                conn,
                vector_set(row[0], row[1], row[3:]),
                row[2],
                indexes.pop(row[:2], []),
                threshold,
            )
            for row in rows
        ]
    return standings + [
        Standing(VectorSet(owner_id, model_id), None, None, orphans)
        for (owner_id, model_id), orphans in indexes.items()
        if states.get(model_id, "retired") in (state, "retired")
    ]
