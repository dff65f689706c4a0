"""Answers a valid search without FastAPI's routing, parameter parsing and thread hand-off.

Any other request, an invalid search too, goes on to FastAPI, whose routes define the schema.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any
from urllib.parse import parse_qsl

import orjson
from starlette.types import ASGIApp, Receive, Scope, Send

from app.api.exchange import exchange_of
from app.api.routes.search import SearchBody, SearchQuery, answer_search

_PATH = "/v1/search"
_LISTS = {
    name for name, field in SearchQuery.model_fields.items() if "list[" in str(field.annotation)
}


def from_query(query_string: bytes) -> SearchQuery:
    values: dict[str, Any] = {}
    for name, value in parse_qsl(query_string.decode("ascii"), keep_blank_values=True):
        if name in _LISTS:
            values.setdefault(name, []).append(value)
        else:
            values[name] = value
    return SearchQuery.model_validate(values)


def _valid_search(scope: Scope) -> SearchQuery | SearchBody | None:
    try:
        if scope["method"] == "GET":
            return from_query(scope["query_string"])
        is_json = exchange_of(scope).headers.get(b"content-type") == b"application/json"
        is_plain = is_json and scope["body"].is_small and not scope["query_string"]
        if scope["method"] == "POST" and is_plain:
            return SearchBody.model_validate(orjson.loads(scope["body"].start))
    except ValueError:
        pass
    return None


class QuickSearch:
    def __init__(self, app: ASGIApp, threads: int) -> None:
        self._app = app
        self._threads = ThreadPoolExecutor(threads, "snip-search")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (exchange := exchange_of(scope)).path == _PATH:
            exchange.route = _PATH
            if options := _valid_search(scope):
                response = await asyncio.get_running_loop().run_in_executor(
                    self._threads,
                    copy_context().run,
                    lambda: answer_search(scope, options, options.owner_id),
                )
                await response(scope, receive, send)
                return
        await self._app(scope, receive, send)
