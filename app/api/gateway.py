"""What every request passes before its route: its key, its rate limit, its size and its turn."""

import logging
import math
import re
from collections.abc import Hashable
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from app import limits
from app.api.authentication import Authenticator
from app.api.bodies import SMALL_BYTES, Body
from app.api.callers import Caller
from app.api.exchange import Exchange
from app.api.responses import RateLimitError, error_response
from app.context import Snip
from app.database.connection import commit_check
from app.errors import SnipError
from app.operations.lanes import Lane, Lanes
from app.operations.logs import request_id
from app.operations.metrics import Metrics
from app.operations.rate_limits import RateLimits

log = logging.getLogger(__name__)

_READ_BYTES = 1 << 20
_POSTS_THAT_READ = "/v1/search", "/v1/tokens"
_UPLOAD = "/v1/imports"  # a small file can unpack to a large one
_PROBES = "/readyz", "/metrics"
_OWNER_IN_QUERY = re.compile(rb"(?:^|&)owner_id=([^&]+)")
_OWNER_IN_BODY = re.compile(rb'"owner_id"\s*:\s*"?([^",}\s]+)')


def _tenant(caller: Caller, query: bytes, body: bytes) -> Hashable:
    """Whose turn a request takes. This decides nothing else, so a glance at the body will do."""
    if caller.own_owner is not None:
        return b"%d" % caller.own_owner
    named = _OWNER_IN_QUERY.search(query) or _OWNER_IN_BODY.search(body, 0, SMALL_BYTES)
    return named[1] if named else caller.key.id


class Gateway:
    def __init__(
        self, app: ASGIApp, snip: Snip, lanes: Lanes, rates: RateLimits, metrics: Metrics
    ) -> None:
        self._app, self._settings = app, snip.settings
        self._lanes, self._rates, self._metrics = lanes, rates, metrics
        self._authenticator = Authenticator(snip, lanes.key_checks)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        exchange = Exchange(scope, send)
        # The next request on a connection can inherit this one's context, so both are always set.
        request_id.set(exchange.id)
        commit_check.set(None)
        try:
            await self._admit(scope, receive, exchange)
        except ClientDisconnect:
            pass
        except Exception as error:
            if not isinstance(error, SnipError):
                log.exception("a request failed")
                error = SnipError("internal_error", f"Something went wrong: request {exchange.id}.")
            if exchange.status is None:
                await error_response(scope, error)(scope, receive, exchange.send)
        finally:
            exchange.report(self._metrics, with_query=self._settings.log_queries)

    async def _admit(self, scope: Scope, receive: Receive, exchange: Exchange) -> None:
        path, headers, lanes = exchange.path, exchange.headers, self._lanes
        if path in _PROBES:
            await self._run(lanes.probes, path, scope, receive, exchange)
            return
        if not path.startswith("/v1/"):  # no route here reads a body
            await self._app(scope, receive, exchange.send)
            return
        authorization = headers.get(b"authorization", b"").decode("latin-1")
        scope["caller"] = caller = await self._authenticator.authenticate(authorization)
        rate = caller.key.rate_limit or self._settings.rate_limit
        if rate and (wait := self._rates.wait_for(caller.key.id, rate)):
            raise RateLimitError(rate, math.ceil(wait))
        is_get = scope["method"] in ("GET", "HEAD")
        reads = is_get or path in _POSTS_THAT_READ
        if not reads:
            caller.require_write()
            commit_check.set(caller.require_live_key)
        limit = _READ_BYTES if reads else limits.REQUEST_BYTES
        scope["body"] = body = Body(receive, int(headers.get(b"content-length", 0)), limit)
        if not is_get:
            await body.read_start()
        is_small = body.is_small and path != _UPLOAD
        lane = lanes.reads if reads else lanes.writes if is_small else lanes.large_writes
        tenant = _tenant(caller, scope["query_string"], body.start)
        await self._run(lane, tenant, scope, body.receive, exchange)

    async def _run(
        self, lane: Lane, tenant: Hashable, scope: Scope, receive: Receive, exchange: Exchange
    ) -> None:
        began = perf_counter()
        await lane.enter(tenant)
        exchange.waited = perf_counter() - began
        try:
            await self._app(scope, receive, exchange.send)
        finally:
            lane.leave(tenant)
