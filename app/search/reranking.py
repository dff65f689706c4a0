"""Reorders the first hits with a cross-encoder."""

import math
from collections.abc import Mapping

from app.embedding.reranker import load_reranker
from app.links.row import LinkRow
from app.search.hits import HitMaker
from app.search.ranking import Ranked
from app.settings import Settings


def _best_text(row: LinkRow, hits: HitMaker) -> str:
    passage = "".join(row.notes[start:end] for start, end in hits.passages(row)[:1])
    return "".join(row._replace(notes=passage).passage_texts()[:1]) or row.url


def rerank(
    settings: Settings,
    text: str,
    ranked: list[Ranked],
    depth: int,
    rows: Mapping[int, LinkRow],
    hits: HitMaker,
) -> list[Ranked]:
    """Exact matches stay first, and what lies past `depth` stays where it is."""
    exact = [item for item in ranked[:depth] if item.exact]
    judged = [item for item in ranked[:depth] if not item.exact and item.link in rows]
    if not judged:
        return ranked
    logits = load_reranker(settings).score(
        text, [_best_text(rows[item.link], hits) for item in judged]
    )
    # Between the exact matches' scores and the best of those that follow.
    base = ranked[0].tier.order[0][1] if ranked[0].tier.order else 0
    scored = [
        item._replace(score=base + 1 / (1 + math.exp(-logit)), rerank_score=logit)
        for item, logit in zip(judged, logits.tolist(), strict=True)
    ]
    return [*exact, *sorted(scored, key=lambda item: -item.score), *ranked[depth:]]
