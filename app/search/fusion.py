"""Reciprocal rank fusion, and the lists and weights that it is given by default."""

from collections.abc import Hashable, Sequence
from operator import itemgetter
from typing import NamedTuple, TypeVar

import numpy as np

from app.search.evidence import Column, Evidence, Reading
from app.vectors.scoring import mean_and_deviation

T = TypeVar("T", bound=Hashable)

DEFAULT_K = 5.0
PLAIN_K = 60.0
COMBINED_WEIGHT = 3.0
ALL_WORDS_WEIGHT = 0.5
_WORDS_SHARE = 0.7
_TRUST_WITH_A_CODE = 0.25
_TRUST_IF_ILLEGIBLE = 0.1
_JUDGED_SCORES = 100


class RankedList(NamedTuple):
    links: list[int]
    weight: float


def fuse(
    rankings: Sequence[Sequence[T]], weights: Sequence[float] | None = None, k: float = PLAIN_K
) -> list[tuple[T, float]]:
    """Items with their scores, best first. Ties go to the earlier ranking, then the better rank."""
    scores: dict[T, float] = {}
    for ranking, weight in zip(rankings, weights or [1] * len(rankings), strict=True):
        if weight:
            for rank, item in enumerate(ranking, 1):
                scores[item] = scores.get(item, 0) + weight / (k + rank)
    return sorted(scores.items(), key=itemgetter(1), reverse=True)


def _standing(scores: Column) -> float:
    """How far the best score stands out among the best hundred, in standard deviations."""
    best = np.sort(scores)[-_JUDGED_SCORES:]
    if not len(best) or best[0] == best[-1]:
        return 0
    mean, deviation = mean_and_deviation(best)
    return (float(best[-1]) - mean) / deviation


def _trust(reading: Reading) -> float:
    """What a similarity is worth. To a model, one code is much like the next."""
    if reading.illegible:
        return _TRUST_IF_ILLEGIBLE
    return _TRUST_WITH_A_CODE if reading.has_code else 1


def weighted_lists(
    keyword: list[int], vector: list[int], evidence: Evidence, reading: Reading
) -> dict[str, RankedList]:
    """The two legs, of which the one with the clearer winner weighs more, and two joint lists."""
    has_vector, trust = ~np.isnan(evidence.strength), _trust(reading)
    strengths = evidence.strength[has_vector]
    by_words = max(_standing(evidence.bm25), 0.5) ** 3
    by_meaning = max(_standing(strengths), 0.5) ** 3 * trust

    bm25 = evidence.bm25 / (evidence.bm25.max(initial=0) or 1)
    # A link that waits for its vector is taken to be as near as its words suggest.
    strength = np.where(has_vector, evidence.strength, bm25 * strengths.max(initial=0))
    # The powers let words count when they match well, and not when one happens to be shared.
    # Below chance, one similarity says no more than another.
    combined = trust * np.maximum(strength, 0) + _WORDS_SHARE * (bm25**4 + evidence.coverage**2)
    order = np.argsort(-combined, kind="stable")
    links = evidence.links[order]
    return {
        "combined": RankedList(links.tolist(), COMBINED_WEIGHT),
        "keyword": RankedList(keyword, by_words / (by_words + by_meaning)),
        "vector": RankedList(vector, by_meaning / (by_words + by_meaning)),
        "all_words": RankedList(links[evidence.coverage[order] == 1].tolist(), ALL_WORDS_WEIGHT),
    }
