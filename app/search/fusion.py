"""Reciprocal rank fusion, and the weights that it is given by default."""

from collections.abc import Hashable, Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T", bound=Hashable)

DEFAULT_K = 20.0
ALL_WORDS_WEIGHT = 0.5
_JUDGED_SCORES = 100


def fuse(
    rankings: Sequence[Sequence[T]], weights: Sequence[float] | None = None, k: float = 60
) -> list[tuple[T, float]]:
    """Items with their scores, best first. Ties go to the earlier ranking, then the better rank."""
    scores: dict[T, float] = {}
    for ranking, weight in zip(rankings, weights or [1] * len(rankings), strict=True):
        if weight:
            for rank, item in enumerate(ranking, 1):
                scores[item] = scores.get(item, 0) + weight / (k + rank)
    return sorted(scores.items(), key=lambda item: -item[1])


def standing(scores: Sequence[float]) -> float:
    """How far the best of these descending scores stands out, in standard deviations."""
    best = np.array(scores[:_JUDGED_SCORES])
    return float((best[0] - best.mean()) / (best.std() or 1)) if len(best) else 0


def leg_weights(keyword: Sequence[float], vector: Sequence[float]) -> tuple[float, float]:
    """The leg with the clearer winner gets the larger weight. The two sum to 1."""
    unmatched = [0.0] * (len(vector) - len(keyword)) if keyword else []
    first, second = (max(standing(scores), 0.5) ** 3 for scores in ([*keyword, *unmatched], vector))
    return first / (first + second), second / (first + second)
