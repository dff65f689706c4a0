"""Runs judged queries through the real search, and scores what comes back."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from pydantic import BaseModel

from app.context import Snip
from app.errors import SnipError
from app.evaluation.judged import Question
from app.evaluation.metrics import CUTOFF, measure
from app.progress import Advance, no_advance
from app.search.answer import Answer, Hit
from app.search.engine import search
from app.search.request import SearchOptions

VARIANTS: dict[str, dict[str, Any]] = {
    "hybrid": {},
    "keyword": {"mode": "keyword"},
    "vector": {"mode": "vector"},
    "rerank": {"rerank": True},
}


class Outcome(BaseModel):
    query: str
    ndcg: float
    right: list[str]
    found: list[str]


class Scores(BaseModel):
    """Means over the first 10 hits."""

    ndcg: float
    recall: float
    mrr: float
    empty: int
    worst: list[Outcome]


def by_code(hit: Hit) -> str:
    return hit.code


def by_document_id(hit: Hit) -> str:
    return str(hit.metadata["id"])


def ask(snip: Snip, owner_id: int, text: str, **options: Any) -> Answer:
    """A search that must be whole, as a figure from half a search would mislead."""
    request = SearchOptions(q=text, limit=CUTOFF, fields=["metadata"], **options)
    answer = search(snip, owner_id, request)
    if answer.reason == "no_links":
        raise SnipError("not_found", "There are no links to search.")
    if answer.degraded:
        raise SnipError("model_unavailable", "A model failed to load or run: see `snip doctor`.")
    return answer


def score(
    snip: Snip,
    owner_id: int,
    questions: Sequence[Question],
    variant: str,
    *,
    name_of: Callable[[Hit], str] = by_code,
    worst: int = 0,
    advance: Advance = no_advance,
) -> Scores:
    """Every question must have a right answer."""
    measured, outcomes = [], []
    for text, right in questions:
        found = list(map(name_of, ask(snip, owner_id, text, **VARIANTS[variant]).hits))
        measured.append(measure(found, right))
        best = sorted(right, key=lambda name: -right[name])[:CUTOFF]
        outcomes.append(Outcome(query=text, ndcg=measured[-1].ndcg, right=best, found=found))
        advance(1)
    ndcg, recall, mrr = map(fmean, zip(*measured, strict=True))
    return Scores(
        ndcg=ndcg,
        recall=recall,
        mrr=mrr,
        empty=sum(not outcome.found for outcome in outcomes),
        worst=sorted((o for o in outcomes if o.ndcg < 1), key=lambda o: o.ndcg)[:worst],
    )
