"""The vector leg: an owner's links nearest to a vector, by the plan that suits its size.

Every plan but `exact` takes candidates in a rough order and scores them exactly. The scores show
whether the rough order was good enough for this query, and if it was not, more are taken.
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.database.connection import Connection, id_list, owner_sql
from app.database.masks import Mask, restriction_sql
from app.vectors.crowds import Crowds, crowds_from_text, crowds_within, members_sql, outside_sql
from app.vectors.kinds import DEFAULT_KIND, KINDS

EXACT_UP_TO = 1_000
CANDIDATES = 200
_WIDER_FROM = 100_000
_GROWTH = 3
_SURE_PLACES = 10  # the places that must be right
_SAFE_MARGIN = 9  # signs by which the candidates must reach past the roughest of those places
# Costs, counted in rows of a bit scan.
_INDEX_ROW_COST = 100
_RESCORING_COST = 4  # of a candidate, but counted in rows of an exact scan
_MOST_INDEX_ROWS = 10_000
# The mean cosine of an owner's vectors is under 0.2 with most models, and 0.8 with E5.
_NARROW_COSINE = 0.45
_SAMPLE = 32
_NEAREST_CROWDS = 8  # each one fills a page, so the rest cannot matter

_ROW = np.dtype([("link", ">i4"), ("number", ">i2"), ("signs", ">i2"), ("distance", ">f8")])
Rows = NDArray[np.void]
# How many signs differ. As a subquery, the query's own are worked out once and not for each row.
_HAMMING = "bits <~> (SELECT binary_quantize(%(vector)b))"
# Vectors have unit length, so the inner product is the cosine.
_SCORED = f"link_id, number, ({_HAMMING})::int2 AS signs, embedding <#> %(vector)b AS distance"
_PACKED = """(SELECT coalesce(string_agg(
        int4send(link_id) || int2send(number) || int2send(signs) || float8send(distance), ''), '')
    FROM ({}) AS found)"""


class VectorSet(NamedTuple):
    """One owner's vectors for one model."""

    owner_id: int
    model_id: int
    vectors: int
    index_record: str | None  # its kind, and if it leaves crowds out, its name and those
    candidates: int | None

    @property
    def index_kind(self) -> str | None:
        return self.index_record and self.index_record.partition(" ")[0]

    @property
    def crowds(self) -> Crowds:
        return crowds_from_text("".join((self.index_record or "").split(" ")[2:]))

    def first_candidates(self, share: float = 1) -> int:
        """A larger graph needs a wider search to be as sure."""
        widening = max(1, self.vectors * share / _WIDER_FROM)
        return self.candidates or round(CANDIDATES * math.sqrt(widening))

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
    fell_back: bool = False  # from the owner's index to a scan


def is_narrow(conn: Connection, vectors: VectorSet) -> bool:
    """Whether the vectors all point much the same way, so that their signs tell little apart."""
    source = f"FROM snip.passages WHERE {vectors.where}"
    [(length,)] = conn.execute(
        f"""SELECT vector_norm(avg(DISTINCT embedding))
            FROM (SELECT min(link_id) AS low, max(link_id) AS high {source}) AS ids,
                generate_series(low, high, (high - low) / {_SAMPLE} + 1) AS spot,
                LATERAL (SELECT embedding {source} AND link_id >= spot
                    ORDER BY link_id LIMIT 1) AS sample"""
    )
    return bool(length and length**2 > _NARROW_COSINE)


def choose_plan(vectors: VectorSet, share: float = 1, rows: int = CANDIDATES) -> str:
    """The cheapest way to `rows` candidates, if a filter keeps this share of the vectors."""
    if vectors.vectors * share <= max(EXACT_UP_TO, _RESCORING_COST * rows):
        return "exact"
    if vectors.index_kind is None:
        return "bits"
    walked = rows / share
    is_first_try = share == 1 and rows <= max(CANDIDATES, vectors.first_candidates())
    if is_first_try or walked <= min(vectors.vectors / _INDEX_ROW_COST, _MOST_INDEX_ROWS):
        return vectors.index_kind
    return "bits"


def _rescored_sql(vectors: VectorSet, candidates: str) -> str:
    """LATERAL with OFFSET 0 stays one probe for each, whatever the statistics say."""
    return f"""SELECT scored.* FROM ({candidates}) AS near,
        LATERAL (SELECT {_SCORED} FROM snip.passages WHERE {vectors.where}
            AND link_id = near.link_id AND number = near.number OFFSET 0) AS scored"""


def _plan_sql(plan: str, vectors: VectorSet, restriction: str, rows: int, share: float) -> str:
    source = f"FROM snip.passages WHERE {vectors.where}"
    if plan == "exact":
        return f"""SELECT * FROM (SELECT {_SCORED} {source}{restriction} OFFSET 0) AS scored
            ORDER BY distance, link_id LIMIT {rows}"""
    if plan == "bits":
        order = f"ORDER BY {_HAMMING}, link_id LIMIT {rows}"
        return _rescored_sql(vectors, f"SELECT link_id, number {source}{restriction} {order}")
    # The walk is bounded: if what the filter keeps lies far from the query, a scan is the way.
    return f"""SELECT {_SCORED} FROM (
            SELECT link_id, number, bits, embedding {source}{outside_sql(vectors.crowds)}
            ORDER BY {KINDS[plan].distance("%(vector)b")} LIMIT {round(2 * rows / share)}) AS near
        WHERE true{restriction} LIMIT {rows}"""


def _unlike_sql(vectors: VectorSet, passages: Rows) -> list[str]:
    """Conditions that leave out the copies of these passages."""
    return [
        f""" AND bits <> (SELECT bits FROM snip.passages
            WHERE {vectors.where} AND link_id = {link:d} AND number = {number:d})"""
        for link, number, *_ in passages.tolist()
    ]


def _best_of_each_link(found: Rows) -> NDArray[np.intp]:
    """The position of each link's best passage, best first."""
    order = np.lexsort((found["link"], found["distance"]))
    return order[np.sort(np.unique(found["link"][order], return_index=True)[1])]


def _is_enough(found: Rows, depth: int, by_signs: bool) -> bool:
    """Whether the candidates are likely to hold the nearest links."""
    best = found[_best_of_each_link(found)]
    if len(best) < depth:
        return False  # a few links' passages took all the places
    margin = found["signs"].max() - best["signs"][:_SURE_PLACES].max()
    return not by_signs or bool(margin >= _SAFE_MARGIN)


def _repeated(found: Rows, depth: int) -> Rows:
    """One passage of each vector that has come so often that no more copies are of use."""
    links = found[_best_of_each_link(found)]
    _, firsts, copies = np.unique(links["distance"], return_index=True, return_counts=True)
    return links[firsts[copies >= max(depth, CANDIDATES // 2)]]


def _result(batches: Sequence[Rows], depth: int, plans: Sequence[str]) -> Nearest:
    scored = np.concatenate(batches)
    best = scored[_best_of_each_link(scored)]
    links = best["link"].tolist()
    similarity = dict(zip(links, (-best["distance"]).tolist(), strict=True))
    return Nearest(
        links[:depth], similarity, plans[-1], plans[0] in KINDS and plans[-1] not in KINDS
    )


class _Query(NamedTuple):
    conn: Connection
    vector: NDArray[np.float32]
    also: str
    restriction: str
    bitmap: bytes

    def scored(self, *selects: str) -> list[Rows]:
        """The rows of each, in one round trip."""
        [row] = self.conn.execute(
            f"SELECT {', '.join(map(_PACKED.format, selects))}",
            {"vector": self.vector, "also": self.also, "bitmap": self.bitmap},
            binary=True,
        )
        return [np.frombuffer(rows, _ROW) for rows in row]


def _crowd_members(query: _Query, vectors: VectorSet, found: Rows, depth: int) -> list[Rows]:
    """Of the crowds that the index would have come to, if it held them."""
    if not len(crowds := vectors.crowds):
        return []
    near = crowds_within(crowds, query.vector, found["signs"].max())
    selects = [
        _rescored_sql(vectors, members_sql(crowd, vectors.where + query.restriction, depth))
        for crowd in near[: None if query.restriction else _NEAREST_CROWDS]
    ]
    return query.scored(*selects) if selects else []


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
    query = _Query(
        conn, vector, id_list(also), *restriction_sql(allowed.mask if allowed else None, "link_id")
    )
    rows = max(depth if vectors.candidates else 2 * depth, vectors.first_candidates(share))
    of_also = f"FROM snip.passages WHERE {vectors.where} AND link_id = ANY(%(also)s::integer[])"
    asked = [f"SELECT {_SCORED} {of_also}"] if also else []
    signs_tell = vectors.index_kind == DEFAULT_KIND  # as was checked before its build
    batches: list[Rows] = []
    unlike: list[str] = []
    plans: list[str] = []
    while True:
        plan = "exact" if exact else choose_plan(vectors, share, rows)
        plans.append(plan)
        if plan in KINDS:
            kind, is_retry = KINDS[plan], bool(batches) and not allowed
            walked = round(rows / share)
            conn.execute(kind.scan_settings(vectors.vectors, walked, with_leftovers=is_retry))
        restriction = query.restriction + "".join(unlike if plan == "bits" else ())
        found, *rest = query.scored(_plan_sql(plan, vectors, restriction, rows, share), *asked)
        batches += found, *rest
        asked, by_signs = [], plan in ("bits", DEFAULT_KIND)
        if len(found) < rows:
            if plan not in KINDS:
                break
            vectors = vectors._replace(index_record=None)  # a short index scan proves nothing
        elif (
            plan == "bits"
            and not signs_tell
            and -found["distance"].mean() > _NARROW_COSINE
            and is_narrow(conn, vectors)
        ):
            exact = True
        elif _is_enough(found, depth, by_signs) or len(unlike) >= _NEAREST_CROWDS:
            break
        elif plan == "bits" and len(repeated := _repeated(found, depth)):
            unlike += _unlike_sql(vectors, repeated)  # copies take the places of nearer links
        else:
            rows *= _GROWTH
    if plan in KINDS:
        batches += _crowd_members(query, vectors, found, depth)
    return _result(batches, depth, plans)
