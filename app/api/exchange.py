"""One request's record: its id, and what the log and the metrics are told once it is answered."""

import logging
import random
import re
from time import perf_counter
from typing import Any

from starlette.types import Message, Scope, Send

from app.api.callers import Caller
from app.errors import SnipError
from app.operations.metrics import Metrics
from app.search.answer import Answer
from app.search.stopwatch import Stopwatch

log = logging.getLogger("app.requests")

_GIVEN_ID = re.compile(rb"(?!snip_)[\w.:=-]{1,128}")
_CLIENT_LEFT = 499
_ROUTINE = "/healthz", "/readyz", "/metrics"


class Exchange:
    def __init__(self, scope: Scope, send: Send) -> None:
        self._scope, self._send = scope, send
        self._began = perf_counter()
        self.headers: dict[bytes, bytes] = dict(scope["headers"])
        given = self.headers.get(b"x-request-id", b"")
        self.id = given.decode() if _GIVEN_ID.fullmatch(given) else f"{random.getrandbits(96):024x}"
        self.path: str = scope["path"].removeprefix(scope.get("root_path", ""))
        self.route: str | None = None
        self.status: int | None = None
        self.error: SnipError | None = None
        self.waited = 0.0
        self.search: tuple[int, str, Stopwatch, Answer] | None = None  # owner and query first
        scope["exchange"] = self

    async def send(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            message["headers"] = [*message["headers"], (b"x-request-id", self.id.encode())]
        await self._send(message)

    def _route(self) -> str:
        """The route's pattern, as the path itself can hold a link's code or an owner's name."""
        pattern = self.route or getattr(self._scope.get("route"), "path", None)
        if pattern is None:
            return "none"
        return f"/v1{pattern.removeprefix('/v1')}" if self.path.startswith("/v1/") else pattern

    def report(self, metrics: Metrics, *, with_query: bool) -> None:
        """Called after the answer has gone, so that it delays no client."""
        seconds, route = perf_counter() - self._began, self._route()
        method, status = self._scope["method"], self.status or _CLIENT_LEFT
        code = self.error.code if self.error else None
        metrics.count_request(method, route, status, seconds, code)
        if self.waited:
            metrics.count_wait(self.waited)
        if self.search:
            metrics.count_search(*self.search[2:])
        usual = logging.DEBUG if route in _ROUTINE else logging.INFO
        level = logging.WARNING if status >= 500 else usual
        if log.isEnabledFor(level):
            fields = {"method": method, "route": route, "status": status}
            fields |= {"ms": round(seconds * 1000, 2)} | self._details(with_query)
            # Not `log.log`, which walks the stack for a line number that nobody reads.
            record = log.makeRecord(log.name, level, "", 0, "request", (), None)
            record.fields = fields
            log.handle(record)

    def _details(self, with_query: bool) -> dict[str, Any]:
        details: dict[str, Any] = {}
        caller: Caller | None = self._scope.get("caller")
        if caller:
            details = {"key_id": caller.key.id, "owner_id": caller.own_owner}
        if self.error:
            details["error"] = self.error.code
            if self.error.status >= 500:  # other messages can quote the request
                details["cause"] = self.error.message
        if self.search:
            details["owner_id"], query, watch, answer = self.search
            details |= {"hits": len(answer.hits), "plan": watch.plan, "degraded": answer.degraded}
            if with_query:
                details["query"] = query
        return details


def exchange_of(scope: Scope) -> Exchange:
    exchange: Exchange = scope["exchange"]
    return exchange
