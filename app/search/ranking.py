"""Orders an owner's links for one query: both legs, fusion and the gate, in fixed tiers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from app import limits
from app.search.evidence import Evidence
from app.search.fusion import DEFAULT_K, PLAIN_K, RankedList, fuse, weighted_lists
from app.search.gate import Gate
from app.search.keyword_leg import KeywordLeg
from app.search.request import SearchOptions
from app.search.scale import Scale
from app.vectors.nearest import Nearest


class VectorLeg(NamedTuple):
    nearest: Callable[[int, Sequence[int]], Nearest]  # given a depth, and links to also score
    scale: Scale
    gate: Gate


@dataclass
class Tier:
    """The evidence at one depth, and the order that it gives."""

    keyword: dict[int, float]
    lists: dict[str, RankedList]
    order: list[tuple[int, float]]
    may_go_deeper: bool
    similarity: dict[int, float] = field(default_factory=dict)
    evidence: Evidence | None = None
    gated: int = 0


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
        self._weights = self.options.keyword_weight, self.options.vector_weight
        self._is_plain = self._weights != (None, None)
        self.k = self.options.k or (PLAIN_K if self._is_plain else DEFAULT_K)
        self._first_keyword = self._keyword(self.options.depth)
        self._best_strength: float | None = None

    def _keyword(self, depth: int) -> dict[int, float]:
        return {} if self.options.mode == "vector" else self.words.best(depth)

    def _evidence(self, candidates: list[int], nearest: Nearest, scale: Scale) -> Evidence:
        links = np.array(candidates, np.int32)
        similarity = np.array([nearest.similarity.get(link, np.nan) for link in candidates])
        return Evidence(links, *self.words.weigh(links), similarity, scale.strength(similarity))

    def _tier(self, depth: int, keyword: dict[int, float], leg: VectorLeg | None) -> Tier:
        by_words = list(keyword)
        if leg is None:
            lists = {"keyword": RankedList(by_words, 1)}
            return Tier(keyword, lists, list(keyword.items()), len(keyword) == depth)
        nearest = leg.nearest(depth, [*by_words, *self.exact[:depth]])
        by_meaning = nearest.links
        evidence = self._evidence([*dict.fromkeys(by_words + by_meaning)], nearest, leg.scale)
        if self.options.mode == "vector":
            lists = {"vector": RankedList(by_meaning, 1)}
            order = [(link, nearest.similarity[link]) for link in by_meaning]
        else:
            if self._is_plain:
                first, second = (1 if weight is None else weight for weight in self._weights)
                lists = {
                    "keyword": RankedList(by_words, first),
                    "vector": RankedList(by_meaning, second),
                }
            else:
                lists = weighted_lists(by_words, by_meaning, evidence, leg.gate.reading)
            rankings, weights = zip(*lists.values(), strict=True)
            order = fuse(rankings, weights, self.k)
        if self._best_strength is None:
            self._best_strength = float(np.fmax.reduce(evidence.strength, initial=0))
        passing = set(evidence.links[leg.gate.passes(evidence, self._best_strength)].tolist())
        kept = [item for item in order if item[0] in passing]
        deeper = any(len(each) == depth and each[-1] in passing for each in (by_words, by_meaning))
        gated = len(order) - len(kept)
        return Tier(keyword, lists, kept, deeper, nearest.similarity, evidence, gated)

    def rank(self, leg: VectorLeg | None, wanted: int) -> tuple[list[Ranked], Tier]:
        """The first `wanted` links, or all if there are fewer, and the first tier."""
        first = self._tier(self.options.depth, self._first_keyword, leg)
        # Above any fused or reranked score, and any BM25 score of this answer.
        top = 2 + (first.order[0][1] if first.order else 0)
        ranked = [Ranked(link, top, first, exact=True) for link in self.exact[:wanted]]
        placed = set(self.exact)

        def append(tier: Tier) -> None:
            for link, score in tier.order:
                if len(ranked) == wanted:
                    break
                if link not in placed:
                    placed.add(link)
                    ceiling = ranked[-1].score if ranked else score
                    ranked.append(Ranked(link, min(score, ceiling), tier))

        append(first)
        if len(ranked) < wanted and first.may_go_deeper and self.options.depth < limits.DEPTH:
            append(self._tier(limits.DEPTH, self._keyword(limits.DEPTH), leg))
        return ranked, first
