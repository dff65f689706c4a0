"""Orders an owner's links for one query: both legs, fusion and the gate, in fixed tiers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from app import limits
from app.search.fusion import ALL_WORDS_WEIGHT, DEFAULT_K, fuse, leg_weights
from app.search.gate import Gate
from app.search.keyword_leg import KeywordLeg
from app.search.request import SearchOptions
from app.vectors.nearest import Nearest

VectorLeg = Callable[[int, Sequence[int]], Nearest]  # given a depth, and links to also score


@dataclass
class Tier:
    """The evidence at one depth, and the order that it gives."""

    keyword: dict[int, float]
    nearest: Nearest | None
    coverage: dict[int, float] = field(default_factory=dict)
    lists: dict[str, list[int]] = field(default_factory=dict)
    weights: dict[str, float] = field(default_factory=dict)
    order: list[tuple[int, float]] = field(default_factory=list)
    gated: int = 0
    may_go_deeper: bool = False

    def similarity(self, link: int) -> float | None:
        return self.nearest.similarity.get(link) if self.nearest else None


class Ranked(NamedTuple):
    link: int
    score: float
    tier: Tier
    exact: bool = False
    rerank_score: float | None = None


@dataclass
class Ranking:
    """The first tier settles its places for good and a deeper one only appends.

    So the order depends on neither `limit` nor `offset`, and pages never repeat or skip.
    """

    options: SearchOptions
    words: KeywordLeg
    exact: list[int]

    def __post_init__(self) -> None:
        self.k = self.options.k or DEFAULT_K
        self._first_keyword = self._keyword(self.options.depth)

    def _keyword(self, depth: int) -> dict[int, float]:
        return {} if self.options.mode == "vector" else self.words.best(depth)

    def _fuse(self, tier: Tier, nearest: Nearest) -> list[tuple[int, float]]:
        given = self.options.keyword_weight, self.options.vector_weight
        if given != (None, None):
            weights = [1 if weight is None else weight for weight in given]
            tier.weights = dict(zip(tier.lists, weights, strict=True))
        else:
            similarities = [nearest.similarity[link] for link in nearest.links]
            weights = list(leg_weights(list(tier.keyword.values()), similarities))
            complete = [link for link in nearest.similarity if tier.coverage.get(link) == 1]
            tier.lists["all_words"] = complete
            tier.weights = dict(zip(tier.lists, [*weights, ALL_WORDS_WEIGHT], strict=True))
        return fuse(list(tier.lists.values()), list(tier.weights.values()), self.k)

    def _tier(
        self, depth: int, keyword: dict[int, float], vector_leg: VectorLeg | None, gate: Gate
    ) -> Tier:
        nearest = vector_leg(depth, [*keyword, *self.exact[:depth]]) if vector_leg else None
        tier = Tier(keyword, nearest)
        tier.lists = {"keyword": list(keyword), "vector": nearest.links if nearest else []}
        candidates = list(dict.fromkeys([*tier.lists["keyword"], *tier.lists["vector"]]))
        tier.coverage = self.words.coverage(candidates)
        if nearest is None:
            order = list(keyword.items())
        elif self.options.mode == "vector":
            order = [(link, nearest.similarity[link]) for link in nearest.links]
        else:
            order = self._fuse(tier, nearest)
        passing = {
            link for link in candidates if gate.passes(tier.similarity(link), tier.coverage[link])
        }
        tier.order = [item for item in order if item[0] in passing]
        tier.gated = len(order) - len(tier.order)
        legs = tier.lists["keyword"], tier.lists["vector"]
        tier.may_go_deeper = any(len(leg) == depth and leg[-1] in passing for leg in legs)
        return tier

    def rank(
        self, vector_leg: VectorLeg | None, gate: Gate, wanted: int
    ) -> tuple[list[Ranked], Tier]:
        """At least `wanted` links if there are that many, and the first tier."""
        first = self._tier(self.options.depth, self._first_keyword, vector_leg, gate)
        exact = set(self.exact)
        ranked = [Ranked(link, score, first) for link, score in first.order if link not in exact]
        if (
            len(ranked) + len(exact) < wanted
            and first.may_go_deeper
            and self.options.depth < limits.DEPTH
        ):
            deep = self._tier(limits.DEPTH, self._keyword(limits.DEPTH), vector_leg, gate)
            placed = exact.union(link for link, _ in first.order)
            ceiling = ranked[-1].score if ranked else float("inf")
            ranked += [
                Ranked(link, min(score, ceiling), deep)
                for link, score in deep.order
                if link not in placed
            ]
        # Above any fused or reranked score, and any BM25 score of this answer.
        top = 2 + (first.order[0][1] if first.order else 0)
        return [*(Ranked(link, top, first, exact=True) for link in self.exact), *ranked], first
