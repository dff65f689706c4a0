"""The `bits` plan: three passes, each finer than the last and over fewer vectors.

1. All are compared with the query sign by sign.
2. The closest get an estimate, in which each sign counts as much as the query's value there.
3. The best estimates are scored exactly. That shows how far estimates err for this query, and
   so which of the others might still take one of the first places.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app import limits
from app.vectors.kinds import DEFAULT_KIND
from app.vectors.scoring import HAMMING, Scorer, Vector, mean_and_deviation
from app.vectors.sets import NARROW_COSINE, is_narrow
from app.vectors.signs import SignCache, Signs, as_words, closest, differences, read_signs

RESCORING_COST = 4  # of a candidate, counted in rows of an exact scan

_ESTIMATED = 16  # for each candidate that is scored
_GROWTH = 6
_DEVIATIONS = 2.8  # by which an estimate may be too low
_LEAST_VARIETY = 10  # different estimates, to tell how far they err
# Near-identical titles all err alike, which hides how far their estimates are from the others'.
_LEAST_ERROR = 0.025  # as is usual
_MOST_SCORED = 5_000  # beyond those that are needed for the depth
_MIXERS = (
    np.random.default_rng(0).integers(2**63, size=limits.DIMENSIONS // 64, dtype=np.uint64) | 1
)
_DIGITS = np.array([[8], [4], [2], [1]], np.uint8)
_STEP = 0.4  # between the query's 16 levels, in its standard deviations


def estimates(vector: Vector, signs: Signs) -> NDArray[np.int16]:
    """In proportion to the query's product with vectors of 1 and -1.

    The query is rounded to four binary digits, and each digit is compared as signs are.
    """
    used = np.count_nonzero(vector)  # a smaller model's vectors end in zeros
    levels = (np.ceil(vector * (used**0.5 / _STEP)).clip(-7, 8) + 7).astype(np.uint8)
    counts = differences(as_words(levels & _DIGITS), signs.words).view(np.int16)
    return np.asarray(7 * len(vector) + used // 2 - (counts * _DIGITS).sum(axis=0, dtype=np.int16))


def _closest_signs(scorer: Scorer, cache: SignCache | None, most: int) -> Signs:
    """Postgres finds the same ones as the cache does, but takes ten times as long."""
    if cache and (held := cache.of(scorer.conn, scorer.vectors)):
        return closest(held, scorer.signs, most, scorer.mask)
    source = f"{scorer.source}{scorer.restriction} ORDER BY {HAMMING}, link_id, number LIMIT {most}"
    return closest(read_signs(scorer.conn, source, scorer.parameters), scorer.signs, most)


class _Candidates(NamedTuple):
    """Best estimate first."""

    signs: Signs
    order: NDArray[np.intp]  # of those signs
    estimates: NDArray[np.int16]
    crowds: list[Signs]  # the copies that were kept of each vector that has more

    def first_with(self, links: int) -> int:
        """How many it takes to have this many links, and enough different estimates."""
        taken, seen = 0, set[int]()
        while len(seen) < links and taken < len(self.order):
            more = self.signs.links[self.order[taken : taken + links - len(seen)]].tolist()
            seen.update(more)
            taken += len(more)
        [changes] = (self.estimates[1:] != self.estimates[:-1]).nonzero()
        varied = changes[_LEAST_VARIETY] + 1 if len(changes) > _LEAST_VARIETY else len(self.order)
        return max(taken, int(varied))

    def score(self, scorer: Scorer, places: slice | NDArray[np.intp]) -> NDArray[np.float64]:
        rows = self.order[places]
        return scorer.similarities(self.signs.links[rows], self.signs.numbers[rows])

    def least_alike(self, among: int, count: int) -> NDArray[np.intp]:
        """The places of those of the first `among` that differ most from the very first."""
        apart = differences(self.signs.words[:, self.order[:1]], self.signs.words)
        return np.argsort(apart[self.order[:among]], kind="stable")[-count:]


def _candidates(vector: Vector, signs: Signs, depth: int) -> _Candidates:
    """No more than `depth` links can be of use with one vector, so further copies are dropped."""
    guesses = estimates(vector, signs)
    order = (-guesses).argsort(kind="stable")
    guesses, crowds = guesses[order], []
    if (guesses[depth:] == guesses[:-depth]).any():
        prints = _MIXERS @ signs.words
        _, sizes = np.unique(prints, return_counts=True)
        by_print = prints.argsort(kind="stable")
        is_spare = np.zeros(len(order), bool)
        for end, size in zip(sizes.cumsum()[sizes > depth], sizes[sizes > depth], strict=True):
            rows = by_print[end - size : end]
            is_spare[rows] = np.cumsum(np.diff(signs.links[rows], prepend=-1) > 0) > depth
            crowds.append(signs.part(rows[~is_spare[rows]]))
        order, guesses = order[~is_spare[order]], guesses[~is_spare[order]]
    return _Candidates(signs, order, guesses, crowds)


def _score_the_promising(scorer: Scorer, candidates: _Candidates, links: int) -> int | None:
    """How many candidates that took. None if an exact scan is quicker, or signs tell too little."""
    vectors, guesses = scorer.vectors, candidates.estimates
    # That was checked before an index over them was built.
    signs_tell = vectors.own_index is not None and vectors.own_index.kind == DEFAULT_KIND
    taken, wanted = 0, candidates.first_with(links)
    most = wanted + _MOST_SCORED
    while wanted > taken:
        if RESCORING_COST * min(wanted, most) > max(
            vectors.vectors * scorer.share, _ESTIMATED * links
        ):
            return None
        if wanted > most:  # They are much alike, so the odd ones out matter as much as the best.
            half = _MOST_SCORED // 2
            candidates.score(scorer, np.r_[: most - half, candidates.least_alike(wanted, half)])
            return wanted
        taken = wanted
        scores = candidates.score(scorer, slice(taken))
        # One of each estimate, or copies would make the estimates seem exact.
        sample = ~np.isnan(scores)
        sample[1:] &= guesses[1:taken] != guesses[: taken - 1]
        x, y = guesses[:taken][sample].astype(float), scores[sample]
        if (slope := x @ y / (x @ x or 1)) <= 0:
            return None
        if not signs_tell and slope * guesses[-1] > NARROW_COSINE:
            if is_narrow(scorer.conn, vectors):
                return None
            signs_tell = True
        least = (
            scorer.bar() - _DEVIATIONS * max(mean_and_deviation(y - slope * x)[1], _LEAST_ERROR)
        ) / slope
        wanted = int(np.count_nonzero(guesses >= least))
    return taken


def scan(scorer: Scorer, cache: SignCache | None, depth: int, links: int) -> bool:
    """Scores at least this many links. False if only an exact scan will do."""
    width = _ESTIMATED * links
    while len((signs := _closest_signs(scorer, cache, width)).links):
        candidates = _candidates(scorer.vector, signs, depth)
        taken = _score_the_promising(scorer, candidates, links)
        if taken is None or not all(map(scorer.are_copies, candidates.crowds)):
            return False
        reach = int(differences(scorer.signs, signs.words[:, -1:])[0])
        if len(signs.links) < width or (
            2 * taken <= len(candidates.order) and scorer.is_out_of_the_running(reach)
        ):
            return True
        width *= _GROWTH
    return False
