"""The vector leg: an owner's links nearest to a vector, by the plan that suits its size.

Every plan but `exact` takes candidates in a rough order and scores them exactly. The scores show
whether the rough order was good enough for this query, and if it was not, a surer plan follows.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

from app.database.connection import Connection
from app.vectors.kinds import DEFAULT_KIND, KINDS
from app.vectors.scanning import RESCORING_COST, scan
from app.vectors.scoring import DISTANCE, Allowed, Scorer, Vector
from app.vectors.sets import VectorSet
from app.vectors.signs import SignCache
from app.vectors.walking import is_enough, score_crowds, walk

EXACT_UP_TO = 500
_SCANNED_CANDIDATES = 120
_LEAST_COPIES = 100  # that are scored of a crowd, to tell that they are copies
_WIDER_FROM = 100_000
_GROWTH = 3
# Up to here the signs fit the default cache, and scanning them beats any but the shortest walk.
_QUICKLY_SCANNED = 600_000
_INDEX_ROW_COST = 100  # in rows that Postgres scans
_MOST_INDEX_ROWS = 10_000


class Nearest(NamedTuple):
    links: list[int]  # best first
    similarity: dict[int, float]  # of those, and of the links that were asked about
    plan: str
    fell_back: bool = False  # from the owner's index to a scan


def _is_quickly_scanned(vectors: VectorSet) -> bool:
    signs_tell = vectors.own_index is None or vectors.own_index.kind == DEFAULT_KIND
    return signs_tell and vectors.vectors <= _QUICKLY_SCANNED


def _usual_rows(vectors: VectorSet, share: float) -> int:
    """A larger graph needs a wider search to be as sure, unless a scan can soon follow."""
    usual = KINDS[vectors.own_index.kind].candidates if vectors.own_index else _SCANNED_CANDIDATES
    widening = 1 if _is_quickly_scanned(vectors) else vectors.vectors * share / _WIDER_FROM
    return vectors.candidates or usual * max(1, round(math.sqrt(widening)))


def choose_plan(vectors: VectorSet, share: float = 1, rows: int | None = None) -> str:
    """The way to `rows` candidates, if a filter keeps this share of the vectors.

    It never depends on what a process has in its cache, or two pages could come from two plans.
    """
    usual = _usual_rows(vectors, share)
    rows = rows or usual
    if vectors.vectors * share <= max(EXACT_UP_TO, RESCORING_COST * rows):
        return "exact"
    if vectors.own_index is None:
        return "bits"
    if share == 1 and rows <= max(usual, _SCANNED_CANDIDATES):
        return vectors.own_index.kind
    if _is_quickly_scanned(vectors):
        return "bits"
    is_short = rows / share <= min(vectors.vectors / _INDEX_ROW_COST, _MOST_INDEX_ROWS)
    return vectors.own_index.kind if is_short else "bits"


def _score_all(scorer: Scorer, depth: int) -> None:
    select = f"""SELECT link_id, 0::int2 AS number, 0::int2 AS signs, min({DISTANCE}) AS distance
        {scorer.source}{scorer.restriction} GROUP BY link_id"""
    if scorer.vectors.vectors * scorer.share <= EXACT_UP_TO:
        scorer.also = ()  # they are among these, and so few are quicker sent than sorted
        scorer.score(select, **scorer.parameters)
    else:
        scorer.score(f"{select} ORDER BY distance, link_id LIMIT {depth}", **scorer.parameters)


def _search(scorer: Scorer, cache: SignCache | None, depth: int) -> list[str]:
    """Scores enough candidates, and returns the plans that it took."""
    vectors, share = scorer.vectors, scorer.share
    least = depth if vectors.candidates else depth + depth // 10
    rows = max(least, _usual_rows(vectors, share))
    copies = max(depth, _LEAST_COPIES)
    plans = [choose_plan(vectors, share, rows)]
    while vectors.own_index and plans[-1] in KINDS:
        found = walk(scorer, vectors.own_index, rows)
        if len(found.links) < rows:
            plans.append("bits")
        elif is_enough(scorer, vectors.own_index, found, depth):
            if score_crowds(scorer, vectors.own_index, found, copies):
                return plans
            break
        else:
            rows *= _GROWTH
            plans.append(choose_plan(vectors, share, rows))
    links = max(least, vectors.candidates or _SCANNED_CANDIDATES)
    if plans[-1] == "bits" and scan(scorer, cache, copies, links):
        return plans
    _score_all(scorer, depth)
    return [*plans, "exact"]


def nearest(
    conn: Connection,
    vectors: VectorSet,
    vector: Vector,
    depth: int,
    *,
    cache: SignCache | None = None,
    allowed: Allowed | None = None,
    also: Collection[int] = (),
    exact: bool = False,
) -> Nearest:
    """The `depth` nearest links by their best passage, and the similarity of those in `also`,
    which must be allowed."""
    scorer = Scorer(conn, vectors, vector, allowed, also)
    if exact:
        _score_all(scorer, depth)
        plans = ["exact"]
    else:
        plans = _search(scorer, cache, depth)
    similarity = scorer.by_link
    links = sorted(sorted(similarity), key=similarity.__getitem__, reverse=True)  # ties by id
    return Nearest(
        links[:depth], similarity, plans[-1], plans[0] in KINDS and plans[-1] not in KINDS
    )
