"""The vector leg: an owner's links nearest to a vector, by the plan that suits its size.

Every plan but `exact` takes candidates in a rough order and scores them exactly. The scores show
whether the rough order was good enough for this query, and if it was not, more are taken.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.database.connection import Connection, id_array, owner_sql
from app.database.masks import Mask, restriction_sql
from app.vectors.kinds import KINDS

EXACT_UP_TO = 1_000
CANDIDATES = 200
_GROWTH = 3
_SURE_PLACES = 10  # the places that must be right
_SAFE_PART = 0.5  # of the candidates, within which those places must all have been found
# Costs, counted in rows of a bit scan.
_INDEX_ROW_COST = 50
_RESCORING_COST = 4  # of a candidate, but counted in rows of an exact scan
_MOST_INDEX_ROWS = 10_000

_ROW = np.dtype([("link", ">i4"), ("number", ">i2"), ("distance", ">f8")])
Rows = NDArray[np.void]
# Vectors have unit length, so the inner product is the cosine.
_SCORED = "link_id, number, embedding <#> %(vector)b AS distance"
_PACKED = """(SELECT coalesce(
    string_agg(int4send(link_id) || int2send(number) || float8send(distance), ''), '')
    FROM ({}) AS found)"""


class VectorSet(NamedTuple):
    """One owner's vectors for one model."""

    owner_id: int
    model_id: int
    vectors: int
    index_kind: str | None
    candidates: int | None

    @property
    def where(self) -> str:
        return f"{owner_sql(self.owner_id)} AND model_id = {self.model_id:d}"


class Allowed(NamedTuple):
    """What a filter lets through."""

    mask: Mask
    share: float  # of the owner's links


class Nearest(NamedTuple):
    links: list[int]  # best first
    similarity: dict[int, float]  # of those, and of the links that were asked about
    plan: str


def choose_plan(vectors: VectorSet, share: float = 1, rows: int = CANDIDATES) -> str:
    """The cheapest way to `rows` candidates, if a filter keeps this share of the vectors."""
    if vectors.vectors * share <= max(EXACT_UP_TO, _RESCORING_COST * rows):
        return "exact"
    if vectors.index_kind is None:
        return "bits"
    walked = rows / share
    is_first_try = share == 1 and rows <= max(CANDIDATES, vectors.candidates or 0)
    if is_first_try or walked <= min(vectors.vectors / _INDEX_ROW_COST, _MOST_INDEX_ROWS):
        return vectors.index_kind
    return "bits"


def _plan_sql(plan: str, vectors: VectorSet, restriction: str, rows: int, share: float) -> str:
    source = f"FROM snip.passages WHERE {vectors.where}"
    if plan == "exact":
        return f"""SELECT * FROM (SELECT {_SCORED} {source}{restriction} OFFSET 0) AS scored
            ORDER BY distance, link_id LIMIT {rows}"""
    if plan == "bits":
        return f"""SELECT scored.* FROM (
                SELECT link_id, number {source}{restriction}
                ORDER BY bits <~> binary_quantize(%(vector)b), link_id LIMIT {rows}) AS near,
            LATERAL (SELECT {_SCORED} {source}
                AND link_id = near.link_id AND number = near.number OFFSET 0) AS scored"""
    # The walk is bounded: if what the filter keeps lies far from the query, a scan is the way.
    return f"""SELECT {_SCORED} FROM (
            SELECT link_id, number, embedding {source}
            ORDER BY {KINDS[plan].distance("%(vector)b")} LIMIT {round(2 * rows / share)}) AS near
        WHERE true{restriction} LIMIT {rows}"""


def _unlike_sql(vectors: VectorSet, passages: Rows) -> str:
    """A condition that leaves out the copies of these passages."""
    return "".join(
        f""" AND bits <> (SELECT bits FROM snip.passages
            WHERE {vectors.where} AND link_id = {link:d} AND number = {number:d})"""
        for link, number, _ in passages.tolist()
    )


def _best_of_each_link(found: Rows) -> NDArray[np.intp]:
    """The position of each link's best passage, best first."""
    order = np.lexsort((found["link"], found["distance"]))
    return order[np.sort(np.unique(found["link"][order], return_index=True)[1])]


def _is_enough(found: Rows, wanted: int, is_rough: bool) -> bool:
    """Whether candidates, in the order that they came, are likely to hold the nearest links."""
    best = _best_of_each_link(found)
    if len(best) < wanted or not is_rough:
        return len(best) >= wanted  # if not, a few links' passages took all the places
    # Copies of one vector count as one candidate, at the place of the first.
    distances, firsts = np.unique(found["distance"], return_index=True)
    last_needed = firsts[distances <= found["distance"][best[:_SURE_PLACES][-1]]].max()
    later = np.count_nonzero(firsts > last_needed)
    return bool(len(firsts) >= len(found) / 2 and later >= len(firsts) * (1 - _SAFE_PART))


def _crowds(found: Rows, depth: int) -> Rows:
    """One passage of each vector that has come so often that no more copies are of use."""
    links = found[_best_of_each_link(found)]
    _, firsts, copies = np.unique(links["distance"], return_index=True, return_counts=True)
    return links[firsts[copies >= max(depth, CANDIDATES // 2)]]


def _result(batches: Sequence[Rows], depth: int, plan: str) -> Nearest:
    scored = np.concatenate(batches)
    best = scored[_best_of_each_link(scored)]
    links = best["link"].tolist()
    return Nearest(links[:depth], dict(zip(links, (-best["distance"]).tolist(), strict=True)), plan)


def nearest(
    conn: Connection,
    vectors: VectorSet,
    vector: NDArray[np.float32],
    depth: int,
    *,
    allowed: Allowed | None = None,
    also: Collection[int] = (),
    exact: bool = False,
) -> Nearest:
    """The `depth` nearest links by their best passage, and the similarity of those in `also`."""
    share = min(allowed.share, 1) if allowed else 1
    restriction, bitmap = restriction_sql(allowed.mask if allowed else None, "link_id")
    rows = max(depth, vectors.candidates or max(2 * depth, CANDIDATES))
    asked = f"""SELECT {_SCORED} FROM snip.passages
        WHERE {vectors.where} AND link_id = ANY({id_array(also)})"""
    others = [_PACKED.format(asked)] if also else []
    batches: list[Rows] = []
    unlike = ""
    while True:
        plan = "exact" if exact else choose_plan(vectors, share, rows)
        if plan in KINDS:
            conn.execute(KINDS[plan].scan_settings(vectors.vectors, round(rows / share)))
        near = _plan_sql(plan, vectors, restriction + unlike * (plan == "bits"), rows, share)
        packed = conn.execute(
            f"SELECT {', '.join([_PACKED.format(near), *others])}",
            {"vector": vector, "bitmap": bitmap},
            binary=True,
        ).fetchall()[0]
        found, *rest = (np.frombuffer(column, _ROW) for column in packed)
        batches += found, *rest
        others = []
        if len(found) < rows:
            if plan not in KINDS:
                break
            vectors = vectors._replace(index_kind=None)  # a short index scan proves nothing
        elif _is_enough(found, depth, plan != "exact"):
            break
        elif plan != "exact" and len(crowds := _crowds(found, depth)):
            # Copies take the places of nearer links, and an index can lose its way among them.
            vectors = vectors._replace(index_kind=None)
            unlike += _unlike_sql(vectors, crowds)
        else:
            rows *= _GROWTH
    return _result(batches, depth, plan)
