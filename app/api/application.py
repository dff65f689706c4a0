"""Puts the service together."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from app.api.gateway import Gateway
from app.api.protocol import MALFORMED
from app.api.quick_search import QuickSearch
from app.api.responses import ErrorBody, documented_errors, handle_errors
from app.api.routes import imports, links, owners, page, probes, search, tokens
from app.context import Snip
from app.operations.lanes import Lanes
from app.operations.metrics import Metrics
from app.operations.rate_limits import RateLimits
from app.operations.watchdog import Watchdog
from app.upkeep.background import Background

_SPARE_THREADS = 8  # for the page's files


class Service(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Keys are checked by the gateway, which FastAPI cannot see."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in schema["paths"].items():
            for operation in operations.values() if path.startswith("/v1/") else ():
                operation["security"] = [{"key": []}]
        return schema


def create_app(snip: Snip, shared_folder: Path | None = None) -> FastAPI:
    """Workers that are given the same folder share their rate limits."""
    lanes = Lanes(snip.settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        # The lanes do the queueing, so whatever they admit must find a thread.
        current_default_thread_limiter().total_tokens = lanes.slots + _SPARE_THREADS
        helpers = Watchdog(snip), Background(snip)
        for helper in helpers:
            helper.start()
        yield
        for helper in reversed(helpers):
            helper.stop()
        for handler in logging.root.handlers:  # a worker ends without running its exit hooks
            handler.flush()

    app = Service(
        title="Snip Search",
        summary="Hybrid search over short links.",
        version=version("snip-search"),
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own page loads from another host
        redoc_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.snip = snip
    app.state.metrics = metrics = Metrics(snip)
    handle_errors(app)
    errors = documented_errors(401, 403, 404, 413, 422, 429, 500, 503)
    errors[400] = {"model": ErrorBody, "description": f"`invalid_request`: {MALFORMED}"}
    for routes in search, links, imports, tokens, owners:
        app.include_router(routes.router, prefix="/v1", responses=errors)
    app.include_router(probes.router)
    app.include_router(page.router)
    app.add_middleware(QuickSearch, lanes.reads.slots)
    app.add_middleware(Gateway, snip, lanes, RateLimits(shared_folder), metrics)
    if origins := snip.settings.cors_origins.replace(",", " ").split():
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in origins],
            allow_methods=["*"],
            allow_headers=["Authorization", "Content-Type", "If-None-Match", "X-Request-Id"],
            expose_headers=["Retry-After", "X-Request-Id"],
        )
    return app
