"""Links like a given one."""

from collections.abc import Sequence

import numpy as np

from app import limits
from app.context import Snip
from app.links.reading import get_link, links_by_id, no_such_link
from app.search import gate as gates
from app.search.answer import Answer
from app.search.engine import NOTHING_RELEVANT, passage_similarities, vector_leg
from app.search.hits import Highlighter, HitMaker
from app.search.keyword_leg import KeywordLeg
from app.search.query import parse
from app.search.ranking import Ranked, Ranking
from app.search.request import Filters, SearchOptions, SimilarRequest
from app.search.scope import read_scope
from app.search.state import SEARCH_SETTINGS, read_state
from app.search.stopwatch import Stopwatch
from app.search.vocabulary import Vocabulary
from app.vectors.passages import read_vectors


def similar(
    snip: Snip, owner_id: int, request: SimilarRequest, locked: Sequence[Filters] = ()
) -> Answer:
    """A vector search for the mean of the link's passages. The link itself is left out."""
    end = request.offset + request.limit
    # As on every route for one link, `domain` names the link's. With `link_domain` it filters.
    domain, filters = request.link_domain, request
    if domain is None:
        domain, filters = request.domain or "", request.model_copy(update={"domain": None})
    with snip.database.transaction(snapshot=True, settings=SEARCH_SETTINGS) as conn:
        state = read_state(conn, owner_id)
        given = get_link(conn, owner_id, (domain, request.code))
        visible = state and read_scope(conn, state.owner, locked)
        if state is None or (visible is not None and not visible[given.id]):
            raise no_such_link()
        ranked: list[Ranked] = []
        vector = None
        if (
            stored := read_vectors(conn, owner_id, state.model.id, [given.id]).get(given.id)
        ) is not None:
            vector = stored.sum(axis=0)
            vector /= np.linalg.norm(vector) or 1
            scope = read_scope(conn, state.owner, [filters, *locked])
            no_words = KeywordLeg(Vocabulary(conn, state.owner, scope), parse(""), correct=False)
            gate = gates.default_gate(state, gibberish=False)
            if request.min_similarity is not None:
                gate = gates.Gate(request.min_similarity, words_count=False)
            leg = vector_leg(conn, state, vector, scope, request, Stopwatch())
            ranked, _ = Ranking(SearchOptions.model_construct(mode="vector"), no_words, []).rank(
                leg, gate, end + 2
            )
            ranked = [item for item in ranked if item.link != given.id]
        page = ranked[request.offset : end]
        rows = links_by_id(conn, owner_id, [item.link for item in page])
        maker = HitMaker(
            request, Highlighter((), ""), passage_similarities(conn, state, rows, vector)
        )
    return Answer.model_validate(
        {
            "hits": [maker.hit(rows[item.link], item.score) for item in page if item.link in rows],
            "has_more": len(ranked) > end and end < limits.DEPTH,
            "vectors_pending": state.vectors_pending,
            **({} if ranked else NOTHING_RELEVANT),
        }
    )
