"""Measures an owner's plan against exact search."""

import random
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import partial

import numpy as np
from pydantic import BaseModel

from app.context import Snip
from app.database.connection import Connection, owner_sql
from app.errors import SnipError
from app.links.reading import links_by_id
from app.owners.owner import lock_owners
from app.progress import Advance, no_advance
from app.search.state import SEARCH_SETTINGS, read_state
from app.vectors.models import encoder_for
from app.vectors.nearest import Nearest, nearest
from app.vectors.passages import Vectors
from app.vectors.scoring import Allowed
from app.vectors.sets import VectorSet
from app.vectors.signs import sign_cache

PLACES = 10
DEPTH = 100  # as a search asks
CURVE = 100, 150, 200, 300, 400, 600, 1_000, 2_000, 4_000
_TIE = 1e-6
_QUERY_WORDS = 5


class Point(BaseModel):
    """One way of patient_snapshot, over all the queries."""

    filter: str | None = None
    candidates: int | None = None  # None is the default
    plan: str  # the most usual
    recall: float
    short_pages: int
    p50_ms: float
    p95_ms: float


class Report(Point):
    """The owner's searches as they are now, and the alternatives."""

    owner_id: int
    vectors: int
    queries: int
    exact_p50_ms: float
    filtered: list[Point]
    curve: list[Point]


def recall_of(found: Nearest, truth: Nearest) -> float:
    """The share of the first places that are right. Of links that tie, any is right."""
    best = truth.links[:PLACES]
    if not best:
        return 1
    bar = truth.similarity[best[-1]] - _TIE
    return sum(found.similarity[link] >= bar for link in found.links[:PLACES]) / len(best)


def patient_snapshot(snip: Snip) -> AbstractContextManager[Connection]:
    return snip.database.transaction(snapshot=True, patient=True, settings=SEARCH_SETTINGS)


class Trial:
    """Queries with their exact answers, under one filter."""

    def __init__(
        self,
        snip: Snip,
        conn: Connection,
        vectors: VectorSet,
        queries: Vectors,
        allowed: Allowed | None,
    ) -> None:
        self._conn, self._queries = conn, queries
        self._nearest = partial(
            nearest, cache=sign_cache(snip.settings.signs_megabytes), allowed=allowed
        )
        self._truths, self.exact_ms = self._run(vectors, exact=True)

    def _run(self, vectors: VectorSet, *, exact: bool) -> tuple[list[Nearest], list[float]]:
        answers, times = [], []
        for query in self._queries:
            started = time.perf_counter()
            answers.append(self._nearest(self._conn, vectors, query, DEPTH, exact=exact))
            times.append(1000 * (time.perf_counter() - started))
        return answers, times

    def point(self, vectors: VectorSet, label: str | None = None) -> Point:
        answers, times = self._run(vectors, exact=False)
        return summarise(answers, self._truths, times).model_copy(
            update={"filter": label, "candidates": vectors.candidates}
        )


def summarise(answers: Sequence[Nearest], truths: Sequence[Nearest], ms: Sequence[float]) -> Point:
    pairs = list(zip(answers, truths, strict=True))
    plans = [answer.plan for answer in answers]
    p50, p95 = np.percentile(ms, [50, 95]).round(2)
    return Point(
        plan=max(set(plans), key=plans.count),
        recall=round(sum(recall_of(*pair) for pair in pairs) / len(pairs), 4),
        short_pages=sum(len(found.links) < len(truth.links) for found, truth in pairs),
        p50_ms=p50,
        p95_ms=p95,
    )


def sample_filters(link_ids: Sequence[int]) -> dict[str, Allowed]:
    """Scattered links, as a tag keeps, and a run of them, as a date does."""
    shuffled = np.random.default_rng(0).permutation(link_ids)
    tenth, thousandth = (max(1, len(link_ids) // part) for part in (10, 1_000))
    chosen = {
        "10%": shuffled[:tenth],
        "0.1%": shuffled[:thousandth],
        "newest 10%": np.array(link_ids[-tenth:]),
    }
    return {
        name: Allowed(np.bincount(ids, minlength=link_ids[-1] + 1) > 0, len(ids) / len(link_ids))
        for name, ids in chosen.items()
    }


def _sample_queries(conn: Connection, owner_id: int, link_ids: list[int], count: int) -> list[str]:
    """A few words from some links. A stored vector would be too easy a query."""
    chance = random.Random(0)
    rows = links_by_id(conn, owner_id, chance.sample(link_ids, min(count, len(link_ids))))
    queries = []
    for row in rows.values():
        words = chance.choice(row.passage_texts() or [row.url]).split()
        start = chance.randrange(max(1, len(words) - _QUERY_WORDS))
        queries.append(" ".join(words[start : start + chance.randint(2, _QUERY_WORDS)]))
    return queries


def measure_recall(
    snip: Snip,
    owner_id: int,
    queries: Sequence[str] = (),
    sample: int = 100,
    advance: Advance = no_advance,
) -> tuple[Report, VectorSet]:
    """All in one snapshot, so that writes meanwhile do not count as misses."""
    with patient_snapshot(snip) as conn:
        state = read_state(conn, owner_id)
        if state is None or not state.vectors.vectors:
            raise SnipError("not_found", f"Owner {owner_id} has no vectors.")
        vectors = state.vectors
        select = f"SELECT id FROM snip.links WHERE {owner_sql(owner_id)} ORDER BY id"
        link_ids = [row[0] for row in conn.execute(select, binary=True).fetchall()]
        texts = queries or _sample_queries(conn, owner_id, link_ids, sample)
        encoded = encoder_for(snip, state.model).encode_queries(texts)
        trial = Trial(snip, conn, vectors, encoded, None)
        filtered, curve = [], []
        for label, allowed in sample_filters(link_ids).items():
            filtered.append(Trial(snip, conn, vectors, encoded, allowed).point(vectors, label))
            advance(1)
        for candidates in CURVE:
            curve.append(trial.point(vectors._replace(candidates=candidates)))
            advance(1)
            if curve[-1].plan == "exact" or (curve[-1].recall == 1 and len(curve) > 2):
                break
        report = Report(
            **dict(trial.point(vectors)),
            owner_id=owner_id,
            vectors=vectors.vectors,
            queries=len(texts),
            exact_p50_ms=round(float(np.median(trial.exact_ms)), 2),
            filtered=filtered,
            curve=curve,
        )
    return report, vectors


def store_cheapest(snip: Snip, report: Report, vectors: VectorSet, target: float) -> Report:
    """Makes searches take the fewest candidates that reached the target."""
    point = next((point for point in report.curve if point.recall >= target), None)
    if point is None:
        best = max(point.recall for point in report.curve)
        raise SnipError(
            "conflict",
            f"No count of candidates reached {target}; the best gave {best}."
            " Try `snip index build --kind hnsw-halfvec`.",
        )
    with snip.database.transaction(patient=True) as conn:
        lock_owners(conn, [vectors.owner_id])
        update = f"UPDATE snip.vector_sets SET candidates = %s WHERE {vectors.where}"
        conn.execute(update, [point.candidates])
    return report.model_copy(update=dict(point))
