"""Says how each hit got its place."""

from typing import Any

from app.links.row import LinkRow
from app.search.answer import Explanation
from app.search.gate import floor_for
from app.search.hits import Highlighter, HitMaker, best_passages
from app.search.ranking import Ranked, Ranking, Tier, VectorLeg
from app.search.stopwatch import Stopwatch


def _parts(link: int, tier: Tier, k: float) -> dict[str, Any]:
    scores = {"keyword": tier.keyword.get(link), "vector": tier.similarity.get(link)}
    parts: dict[str, Any] = dict.fromkeys([*scores, "combined", "all_words"])
    for name, (links, weight) in tier.lists.items():
        if link in links:
            rank = links.index(link) + 1
            share = weight / (k + rank)
            parts[name] = {
                "rank": rank,
                "score": scores.get(name),
                "weight": weight,
                "share": share,
            }
    return parts


def _relevance(link: int, tier: Tier, leg: VectorLeg | None) -> float | None:
    if leg is None or tier.evidence is None:
        return None
    own = leg.gate.relevance(tier.evidence)[tier.evidence.links == link]
    return float(own[0]) if len(own) else None


def explain_hit(
    row: LinkRow, ranked: Ranked, ranking: Ranking, leg: VectorLeg | None, hits: HitMaker
) -> dict[str, Any]:
    similarity = ranked.tier.similarity.get(row.id)
    by_meaning = best_passages(row.notes, Highlighter((), ""), hits.similarities.get(row.id))
    has_closest = by_meaning and similarity is not None
    matched_words, coverage = ranking.words.matched_words(row.id)
    return _parts(row.id, ranked.tier, ranking.k) | {
        "exact": ranked.exact,
        "matched_words": matched_words,
        "coverage": coverage,
        "similarity": similarity,
        "relevance": _relevance(row.id, ranked.tier, leg),
        "closest_passage": hits.highlighter.passage(row.notes, by_meaning[0])
        if has_closest
        else None,
        "rerank_score": ranked.rerank_score,
    }


def _similarity_floor(leg: VectorLeg) -> float:
    gate = leg.gate
    if gate.min_similarity is not None:
        return gate.min_similarity
    return leg.scale.cosine(floor_for(gate.links, gate.reading) + gate.threshold)


def explain_answer(
    model: str, first: Tier, ranking: Ranking, leg: VectorLeg | None, watch: Stopwatch
) -> Explanation:
    return Explanation(
        model=model if leg else None,
        vector_plan=watch.plan,
        k=ranking.k,
        weights={name: weight for name, (_, weight) in first.lists.items()},
        similarity_floor=_similarity_floor(leg) if leg else None,
        gated=first.gated,
        timings_ms=watch.milliseconds(),
    )
