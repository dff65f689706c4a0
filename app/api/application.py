"""Puts the service together."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.middleware.cors import CORSMiddleware

from app.api.gateway import Gateway
from app.api.responses import documented_errors, handle_errors
from app.api.routes import imports, links, owners, page, probes, search, tokens
from app.context import Snip
from app.errors import SnipError
from app.search.spelling import dictionary
from app.text.folding import DEFAULT_LANGUAGE
from app.upkeep.background import Background
from app.vectors.models import active_encoder

log = logging.getLogger(__name__)


class Service(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Keys are checked by the gateway, which FastAPI cannot see."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        for path, operations in schema["paths"].items():
            for operation in operations.values() if path.startswith("/v1/") else ():
                operation["security"] = [{"key": []}]
        return schema


def _warm_up(snip: Snip) -> None:
    try:
        active_encoder(snip)[1].encode_queries(["warm up"])
    except SnipError as error:
        log.warning("searching by words alone until the model loads: %s", error)
    dictionary(DEFAULT_LANGUAGE)


def create_app(snip: Snip) -> FastAPI:
    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        _warm_up(snip)
        background = Background(snip)
        if snip.settings.background_work:
            background.start()
        yield
        if snip.settings.background_work:
            background.stop()

    app = Service(
        title="Snip Search",
        summary="Hybrid search over short links.",
        version=version("snip-search"),
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own page loads from another host
        redoc_url=None,
        redirect_slashes=False,
    )
    app.state.snip = snip
    handle_errors(app)
    errors = documented_errors(401, 403, 404, 413, 422, 429, 500, 503)
    for routes in search, links, imports, tokens, owners:
        app.include_router(routes.router, prefix="/v1", responses=errors)
    app.include_router(probes.router)
    app.include_router(page.router)
    app.add_middleware(Gateway, snip)
    if origins := snip.settings.cors_origins.replace(",", " ").split():
        app.add_middleware(
            CORSMiddleware,
            allow_origins=[origin.rstrip("/") for origin in origins],
            allow_methods=["*"],
            allow_headers=["Authorization", "Content-Type"],
            expose_headers=["Retry-After", "X-Request-Id"],
        )
    return app
