"""Links like a given one."""

from collections.abc import Sequence

import numpy as np

from app.context import Snip
from app.links.reading import get_link, links_by_id, no_such_link
from app.search.answer import Answer
from app.search.engine import NOTHING_RELEVANT
from app.search.evidence import Reading
from app.search.hits import Highlighter, HitMaker
from app.search.keyword_leg import KeywordLeg
from app.search.query import parse
from app.search.ranking import Ranked, Ranking, VectorLeg
from app.search.request import Filters, SearchOptions, SimilarRequest
from app.search.scope import read_scope
from app.search.state import searching
from app.search.stopwatch import Stopwatch
from app.search.vector_leg import passage_similarities, vector_leg
from app.search.vocabulary import Vocabulary
from app.vectors.nearest import Nearest
from app.vectors.passages import read_vectors


def _without(link_id: int, leg: VectorLeg) -> VectorLeg:
    """Dropped after the scan, as a filter for one link would cost the scan its best plan."""

    def others(depth: int, also: Sequence[int]) -> Nearest:
        found = leg.nearest(depth + 1, also)
        return found._replace(links=[link for link in found.links if link != link_id][:depth])

    return leg._replace(nearest=others)


def similar(
    snip: Snip, owner_id: int, request: SimilarRequest, locked: Sequence[Filters] = ()
) -> Answer:
    """A vector search for the mean of the link's passages. The link itself is left out."""
    end = request.end
    # As on every route for one link, `domain` names the link's. With `link_domain` it filters.
    domain, filters = request.link_domain, request
    if domain is None:
        domain, filters = request.domain or "", request.model_copy(update={"domain": None})
    with searching(snip, owner_id, by_meaning=True) as (conn, state):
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
            options = SearchOptions.model_construct(
                mode="vector", exact=request.exact, min_similarity=request.min_similarity
            )
            leg = vector_leg(snip, conn, state, vector, scope, options, Reading(), Stopwatch())
            ranked, _ = Ranking(options, no_words, []).rank(_without(given.id, leg), end + 1)
        page = ranked[request.offset : end]
        rows = links_by_id(conn, owner_id, [item.link for item in page])
        maker = HitMaker(
            request, Highlighter((), ""), passage_similarities(conn, state, rows, vector)
        )
    return Answer.model_validate(
        {
            "hits": [maker.hit(rows[item.link], item.score) for item in page if item.link in rows],
            "has_more": request.has_more(len(ranked)),
            "vectors_pending": state.vectors_pending,
            **({} if ranked else NOTHING_RELEVANT),
        }
    )
