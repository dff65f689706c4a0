"""A search from start to end."""

import logging
from collections.abc import Sequence
from typing import Any

from app.context import Snip
from app.errors import SnipError
from app.links.reading import links_by_id
from app.search.answer import Answer
from app.search.evidence import Reading
from app.search.exact_match import exact_matches
from app.search.explaining import explain_answer, explain_hit
from app.search.facets import facets_of
from app.search.hits import Highlighter, HitMaker
from app.search.keyword_leg import KeywordLeg
from app.search.meaning import Meaning
from app.search.query import parse
from app.search.ranking import Ranking
from app.search.request import Filters, SearchOptions
from app.search.reranking import rerank
from app.search.scope import read_scope
from app.search.state import searching
from app.search.stopwatch import Stopwatch
from app.search.vector_leg import passage_similarities, vector_leg
from app.search.vocabulary import Vocabulary

log = logging.getLogger(__name__)

NO_LINKS = {"reason": "no_links", "message": "There are no links yet."}
NOTHING_RELEVANT = {"reason": "nothing_relevant", "message": "Nothing relevant was found."}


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
    end = request.end
    reranked = (
        request.rerank_depth if request.rerank and request.offset < request.rerank_depth else 0
    )
    extras: dict[str, Any] = {}

    with searching(snip, owner_id, by_meaning=request.mode != "keyword") as (conn, state):
        if state is None:
            return Answer.model_validate({"hits": [], "has_more": False, **NO_LINKS})
        visible = read_scope(conn, state.owner, locked)
        scope = read_scope(conn, state.owner, [request], query.phrases, query.exclusions, visible)
        watch.lap("prepare")

        by_words = request.mode != "vector"
        vocabulary = Vocabulary(conn, state.owner, scope, visible)
        words = KeywordLeg(vocabulary, query, correct=request.correct and by_words)
        exact = exact_matches(conn, vocabulary, query.text) if by_words else []
        ranking = Ranking(request, words, exact)
        is_about_text = request.mode == "hybrid" or not (by_words or request.own_vector())
        reading = words.reading() if is_about_text else Reading()
        watch.lap("keyword")

        vector = (
            meaning.vector(state.model, words.text) if words.words or request.own_vector() else None
        )
        watch.lap("encode")
        if meaning.failed and not by_words:
            ranking = Ranking(request.model_copy(update={"mode": "keyword"}), words, exact)
        leg = None
        if vector is not None:
            leg = vector_leg(snip, conn, state, vector, scope, request, reading, watch)
        ranked, first = ranking.rank(leg, max(end + 1, reranked))
        watch.lap("fuse")

        needed = [*ranked[:reranked], *ranked[request.offset : end]]
        rows = links_by_id(conn, owner_id, {item.link for item in needed})
        highlighter = Highlighter(words.highlighted, state.owner.language)
        shows_passages = request.shows_passages() or request.explain or reranked
        similarities = passage_similarities(conn, state, rows if shows_passages else {}, vector)
        maker = HitMaker(request, highlighter, similarities)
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
            why = explain_hit(row, item, ranking, leg, maker) if request.explain else None
            hits.append(maker.hit(row, item.score, why))
    watch.lap("hits")

    if not ranked:
        extras |= NOTHING_RELEVANT
    if words.corrections:
        extras["corrected_query"] = words.corrected(request.q)
    if request.explain:
        extras["explain"] = explain_answer(state.model.name, first, ranking, leg, watch)
    return Answer(
        hits=hits,
        has_more=request.has_more(len(ranked)),
        vectors_pending=state.vectors_pending,
        degraded=degraded,
        **extras,
    )
