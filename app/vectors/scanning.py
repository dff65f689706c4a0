"""The `bits` plan: three passes, each finer than the last and over fewer vectors.

1. All are compared with the query sign by sign.
2. The closest get an estimate, in which each sign counts as much as the query's value there.
3. The best estimates are scored exactly. That shows how far estimates err for this query, and
   so which of the others might still take one of the first places.
"""

import numpy as np
from numpy.typing import NDArray

from app.vectors.candidates import Candidates, candidates_among
from app.vectors.kinds import DEFAULT_KIND
from app.vectors.scoring import HAMMING, Scorer, mean_and_deviation
from app.vectors.sets import NARROW_COSINE, is_narrow
from app.vectors.signs import SignCache, Signs, closest, read_signs

RESCORING_COST = 4  # of a candidate, counted in rows of an exact scan

_ESTIMATED = 16  # for each candidate that is scored
_GROWTH = 6
_DEVIATIONS = 3  # by which an estimate may be too low
# The usual error. Near-identical titles all err alike, and so would seem to have none.
_LEAST_ERROR = 0.025
_MOST_SCORED = 5_000  # beyond those that the depth needs


def _first_pass(scorer: Scorer, cache: SignCache | None, most: int) -> tuple[Signs, int | None]:
    """Postgres finds the same ones as the cache does, but takes ten times as long."""
    if cache and (held := cache.of(scorer.conn, scorer.vectors)):
        return closest(held, scorer.signs, most, scorer.mask)
    source = f"{scorer.source}{scorer.restriction} ORDER BY {HAMMING} LIMIT {most}"
    return closest(read_signs(scorer.conn, source, scorer.parameters), scorer.signs, most)


def _fit(estimates: NDArray[np.int16], scores: NDArray[np.float64]) -> tuple[float, float]:
    """The score for each unit of estimate, and the error that this leaves."""
    # One of each estimate, or copies would make the estimates seem exact.
    sample = ~np.isnan(scores)
    sample[1:] &= estimates[1:] != estimates[:-1]
    x, y = estimates[sample].astype(float), scores[sample]
    if (agreement := float(x @ y)) <= 0:
        return 0, 0
    slope = agreement / float(x @ x)
    return slope, max(mean_and_deviation(y - slope * x)[1], _LEAST_ERROR)


def _signs_tell(scorer: Scorer, least_similarity: float) -> bool:
    """Postgres is asked only if even the last candidate seems near."""
    if scorer.is_near_nothing():
        return False
    index = scorer.vectors.own_index
    was_checked = index is not None and index.kind == DEFAULT_KIND  # before it was built
    is_doubtful = least_similarity > NARROW_COSINE and not was_checked
    return not (is_doubtful and is_narrow(scorer.conn, scorer.vectors))


def _score_the_promising(scorer: Scorer, candidates: Candidates, links: int) -> int | None:
    """How many were promising. None if an exact scan is quicker, or signs tell too little."""
    guesses = candidates.estimates
    taken, wanted = 0, candidates.first_with(links)
    most = wanted + _MOST_SCORED
    worth_it = max(scorer.vectors.vectors * scorer.share, _ESTIMATED * links) / RESCORING_COST
    while wanted > taken:
        if min(wanted, most) > worth_it:
            return None
        if wanted > most:  # They are much alike, so the odd ones out matter as much as the best.
            half = _MOST_SCORED // 2
            places = np.union1d(np.arange(most - half), candidates.least_alike(wanted, half))
            scorer.similarities(*candidates.keys(places))
            return wanted
        slope, error = _fit(guesses[:wanted], scorer.similarities(*candidates.keys(slice(wanted))))
        if not slope or not (taken or _signs_tell(scorer, slope * guesses[-1])):
            return None
        least = (scorer.bar() - _DEVIATIONS * error) / slope
        taken, wanted = wanted, int(np.count_nonzero(guesses >= least))
    return taken


def scan(scorer: Scorer, cache: SignCache | None, copies: int, links: int) -> bool:
    """Scores at least this many links. False if only an exact scan will do."""
    if not scorer.is_like_its_signs():
        return False
    width = _ESTIMATED * links
    while True:
        signs, reach = _first_pass(scorer, cache, width)
        candidates = candidates_among(signs, scorer.vector, copies)
        taken = _score_the_promising(scorer, candidates, links)
        crowds = (signs.part(rows) for rows in candidates.crowds)
        if taken is None or not all(map(scorer.are_copies, crowds)):
            return False
        if reach is None:
            return taken > 0
        if 0 < 2 * taken <= len(candidates.order) and scorer.is_out_of_the_running(reach):
            return True
        width *= _GROWTH
