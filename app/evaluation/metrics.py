"""Ranking metrics over the first page, defined as trec_eval defines them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

CUTOFF = 10


class Metrics(NamedTuple):
    ndcg: float
    recall: float
    mrr: float


def _discounted(gains: Iterable[int]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


def measure(found: Sequence[str], right: Mapping[str, int]) -> Metrics:
    """`right` gives each right answer a grade above zero. One that repeats counts once."""
    unseen = dict(right)
    gains = [unseen.pop(name, 0) for name in found[:CUTOFF]]
    return Metrics(
        ndcg=_discounted(gains) / _discounted(sorted(right.values(), reverse=True)[:CUTOFF]),
        recall=1 - len(unseen) / len(right),
        mrr=next((1 / rank for rank, gain in enumerate(gains, 1) if gain), 0),
    )
