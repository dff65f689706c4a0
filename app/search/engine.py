"""A search from start to end."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from app import limits
from app.context import Snip
from app.database.connection import Connection
from app.database.masks import Mask
from app.errors import SnipError
from app.links.reading import links_by_id
from app.links.row import LinkRow
from app.search import gate as gates
from app.search.answer import Answer, Explanation
from app.search.exact_match import exact_matches
from app.search.facets import facets_of
from app.search.hits import Highlighter, HitMaker, Similarities
from app.search.keyword_leg import KeywordLeg
from app.search.meaning import Meaning, Vector
from app.search.query import parse
from app.search.ranking import Ranking, VectorLeg
from app.search.request import Filters, Page, SearchOptions
from app.search.reranking import rerank
from app.search.scope import read_scope
from app.search.state import SEARCH_SETTINGS, State, read_state
from app.search.stopwatch import Stopwatch
from app.search.vocabulary import Vocabulary
from app.text.passages import split_notes
from app.vectors.nearest import Allowed, Nearest, nearest
from app.vectors.passages import read_vectors

log = logging.getLogger(__name__)

NO_LINKS = {"reason": "no_links", "message": "There are no links yet."}
NOTHING_RELEVANT = {"reason": "nothing_relevant", "message": "Nothing relevant was found."}


def vector_leg(
    conn: Connection, state: State, vector: Vector, scope: Mask | None, page: Page, watch: Stopwatch
) -> VectorLeg:
    allowed = None if scope is None else Allowed(scope, np.count_nonzero(scope) / state.owner.links)

    def run(depth: int, also: Sequence[int]) -> Nearest:
        found = nearest(
            conn, state.vectors, vector, depth, allowed=allowed, also=also, exact=page.exact
        )
        watch.lap("vector")
        watch.plan = watch.plan or found.plan
        return found

    return run


def passage_similarities(
    conn: Connection, state: State, rows: Mapping[int, LinkRow], vector: Vector | None
) -> dict[int, Similarities]:
    long_links = [link for link, row in rows.items() if len(split_notes(row.notes)) > 1]
    if vector is None or not long_links:
        return {}
    stored = read_vectors(conn, state.owner.id, state.model.id, long_links)
    return {link: vectors @ vector for link, vectors in stored.items()}


def _gate(request: SearchOptions, state: State, words: KeywordLeg) -> gates.Gate:
    if request.min_similarity is not None:
        return gates.Gate(request.min_similarity, words_count=False)
    return gates.default_gate(state, gibberish=not request.own_vector() and words.is_gibberish())


def search(
    snip: Snip,
    owner_id: int,
    request: SearchOptions,
    locked: Sequence[Filters] = (),
    watch: Stopwatch | None = None,
) -> Answer:
    """`locked` holds filters that the caller may not lift."""
    watch = watch or Stopwatch()
    query = parse(request.q, operators=request.syntax == "web")
    meaning = Meaning(snip, request, query.text)
    end = request.offset + request.limit
    reranked = (
        request.rerank_depth if request.rerank and request.offset < request.rerank_depth else 0
    )
    extras: dict[str, Any] = {}

    with snip.database.transaction(snapshot=True, settings=SEARCH_SETTINGS) as conn:
        state = read_state(conn, owner_id)
        if state is None:
            return Answer.model_validate({"hits": [], "has_more": False, **NO_LINKS})
        scope = read_scope(conn, state.owner, [request, *locked], query.phrases, query.exclusions)
        watch.lap("prepare")

        by_words = request.mode != "vector"
        vocabulary = Vocabulary(conn, state.owner, scope)
        words = KeywordLeg(vocabulary, query, correct=request.correct and by_words)
        exact = exact_matches(conn, vocabulary, query.text) if by_words else []
        ranking = Ranking(request, words, exact)
        watch.lap("keyword")

        vector = (
            meaning.vector(state.model, words.text) if words.words or request.own_vector() else None
        )
        watch.lap("encode")
        if meaning.failed and not by_words:
            ranking = Ranking(request.model_copy(update={"mode": "keyword"}), words, exact)
        leg = None if vector is None else vector_leg(conn, state, vector, scope, request, watch)
        gate = _gate(request, state, words) if leg else gates.OPEN
        ranked, first = ranking.rank(leg, gate, max(end + 1, reranked))
        watch.lap("fuse")

        needed = [*ranked[:reranked], *ranked[request.offset : end]]
        rows = links_by_id(conn, owner_id, {item.link for item in needed})
        highlighter = Highlighter(words.highlighted, state.owner.language)
        maker = HitMaker(request, highlighter, passage_similarities(conn, state, rows, vector))
        if request.facets:
            extras["facets"] = facets_of(
                conn, owner_id, {*exact, *(link for link, _ in first.order)}
            )
    watch.lap("fetch")

    degraded = meaning.failed
    if reranked and words.text:
        try:
            ranked = rerank(snip.settings, words.text, ranked, reranked, rows, maker)
        except SnipError as error:
            log.warning("not reranking: %s", error)
            degraded = True
        watch.lap("rerank")

    hits = []
    for item in ranked[request.offset : end]:
        if row := rows.get(item.link):
            why = (
                maker.explanation(row, item, ranking.k, words.matched_words(row.id))
                if request.explain
                else None
            )
            hits.append(maker.hit(row, item.score, why))
    watch.lap("hits")

    if not ranked:
        extras |= NOTHING_RELEVANT
    if words.corrections:
        extras["corrected_query"] = words.corrected(request.q)
    if request.explain:
        extras["explain"] = Explanation(
            model=state.model.name if leg else None,
            vector_plan=watch.plan,
            k=ranking.k,
            weights=first.weights,
            similarity_floor=gate.floor if leg else None,
            gated=first.gated,
            timings_ms=watch.milliseconds(),
        )
    has_more = len(ranked) > end and end < limits.DEPTH
    return Answer(
        hits=hits,
        has_more=has_more,
        vectors_pending=state.vectors_pending,
        degraded=degraded,
        **extras,
    )
