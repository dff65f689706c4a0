"""Searching."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.types import Scope

from app.api.callers import NamedOwner, caller_of
from app.api.exchange import exchange_of
from app.api.responses import json_response
from app.precedence import urgently
from app.search import engine
from app.search.answer import Answer, Facets, Suggestions
from app.search.facets import owner_facets
from app.search.request import Filters, SearchOptions, SearchRequest, SimilarRequest, SuggestRequest
from app.search.similar import similar
from app.search.stopwatch import Stopwatch
from app.search.suggest import suggest

router = APIRouter(tags=["search"])


class SearchQuery(SearchOptions):
    owner_id: NamedOwner = None


class SearchBody(SearchRequest):
    owner_id: NamedOwner = None


class SimilarQuery(SimilarRequest):
    owner_id: NamedOwner = None


class SuggestQuery(SuggestRequest):
    owner_id: NamedOwner = None


class FacetsQuery(Filters):
    owner_id: NamedOwner = None


def answer_search(scope: Scope, options: SearchOptions, *named: NamedOwner) -> Response:
    caller = scope["caller"]
    owner, watch = caller.owner(*named), Stopwatch()
    with urgently():
        answer = engine.search(caller.snip, owner, options, caller.locked, watch)
    exchange_of(scope).search = owner, options.q, watch, answer
    return json_response(answer)


@router.get("/search", response_model=Answer)
def search(request: Request, query: Annotated[SearchQuery, Query()]) -> Response:
    """Finds links by their words and their meaning."""
    return answer_search(request.scope, query, query.owner_id)


@router.post("/search", response_model=Answer)
def search_by_body(request: Request, body: SearchBody, owner_id: NamedOwner = None) -> Response:
    """The same search with its options in the body, which may bring the query's own vector."""
    return answer_search(request.scope, body, body.owner_id, owner_id)


@router.get("/similar", response_model=Answer)
def similar_links(request: Request, query: Annotated[SimilarQuery, Query()]) -> Response:
    """Finds the links nearest in meaning to a given one."""
    caller = caller_of(request)
    return json_response(similar(caller.snip, caller.owner(query.owner_id), query, caller.locked))


@router.get("/suggest")
def suggestions(request: Request, query: Annotated[SuggestQuery, Query()]) -> Suggestions:
    """Completes the last word of a query from the owner's own words."""
    caller = caller_of(request)
    return Suggestions(
        suggestions=suggest(caller.snip, caller.owner(query.owner_id), query, caller.locked)
    )


@router.get("/facets")
def facets(request: Request, query: Annotated[FacetsQuery, Query()]) -> Facets:
    """Counts the commonest tags and domains among the links that pass the filters."""
    caller = caller_of(request)
    return owner_facets(caller.snip, caller.owner(query.owner_id), [query, *caller.locked])
