"""The vector leg: an owner's links nearest to a vector, by the plan that suits its size."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.database.connection import Connection, id_array, owner_sql
from app.database.masks import Mask, restriction_sql

EXACT_UP_TO = 1_000
SCAN_UP_TO = 20_000
CANDIDATES = 200
_LARGEST_EF_SEARCH = 1_000

_ROW = np.dtype([("link", ">i4"), ("distance", ">f8")])
# Vectors have unit length, so the inner product is the cosine.
_SCORED = "link_id, embedding <#> %(vector)b AS distance"
_PACKED = """(SELECT coalesce(string_agg(int4send(link_id) || float8send(distance), ''), '')
    FROM ({}) AS found)"""
_HAMMING = "<~> binary_quantize(%(vector)b)"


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


def plan_sql(plan: str, vectors: VectorSet, restriction: str, rows: int) -> str:
    source = f"FROM snip.passages WHERE {vectors.where}{restriction}"
    if plan == "exact":
        return f"""SELECT * FROM (SELECT {_SCORED} {source} OFFSET 0) AS scored
            ORDER BY distance, link_id LIMIT {rows}"""
    if plan == "bits":
        return f"""SELECT scored.* FROM (
                SELECT link_id, number {source}
                ORDER BY bits {_HAMMING}, link_id LIMIT {rows}) AS near,
            LATERAL (SELECT {_SCORED} FROM snip.passages WHERE {vectors.where}
                AND link_id = near.link_id AND number = near.number OFFSET 0) AS scored"""
    return f"""SELECT {_SCORED} {source}
        ORDER BY binary_quantize(embedding)::bit(768) {_HAMMING} LIMIT {rows}"""


def _choose_plan(vectors: VectorSet, allowed: Allowed | None, exact: bool) -> str:
    passing = vectors.vectors * (allowed.share if allowed else 1)
    if exact or passing <= EXACT_UP_TO:
        return "exact"
    if vectors.index_kind is None or (allowed and passing <= SCAN_UP_TO):
        return "bits"
    return vectors.index_kind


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
    plan = _choose_plan(vectors, allowed, exact)
    restriction, bitmap = restriction_sql(allowed.mask if allowed else None, "link_id")
    rows = max(2 * depth, vectors.candidates or CANDIDATES)
    asked = f"""SELECT {_SCORED} FROM snip.passages
        WHERE {vectors.where} AND link_id = ANY({id_array(also)})"""
    while True:
        if plan not in ("exact", "bits"):
            conn.execute(
                f"SET LOCAL hnsw.ef_search = {min(rows, _LARGEST_EF_SEARCH)};"
                " SET LOCAL hnsw.iterative_scan = relaxed_order"
            )
        near = plan_sql(plan, vectors, restriction, rows)
        select = f"SELECT {_PACKED.format(near)}, {_PACKED.format(asked)}"
        packed = conn.execute(select, {"vector": vector, "bitmap": bitmap}, binary=True).fetchall()[
            0
        ]
        found = np.frombuffer(packed[0], _ROW)
        if len(found) < rows and plan not in ("exact", "bits"):
            plan = "bits"  # an index scan can stop early, so a short answer proves nothing
        elif len(found) == rows and len(np.unique(found["link"])) < depth:
            rows *= 4  # a few links' passages took all the places
        else:
            break
    scored = np.frombuffer(packed[0] + packed[1], _ROW)
    scored = scored[np.lexsort((scored["link"], scored["distance"]))]
    similarity: dict[int, float] = {}
    for link, distance in scored.tolist():
        similarity.setdefault(link, -distance)
    return Nearest(list(similarity)[:depth], similarity, plan)
