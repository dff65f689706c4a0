"""Probes for whatever runs the service. They need no key."""

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel
from starlette.responses import PlainTextResponse

from app.api.responses import documented_errors
from app.errors import SnipError
from app.vectors.models import active_encoder

router = APIRouter(tags=["probes"])


class Health(BaseModel):
    status: str


@router.get("/healthz")
async def alive() -> Health:
    """The process answers."""
    return Health(status="ok")


@router.get("/readyz", responses=documented_errors(503))
def ready(request: Request) -> Health:
    """The database answers too. `degraded` means that searches go by words alone."""
    try:
        active_encoder(request.app.state.snip)
    except SnipError as error:
        if error.code != "model_unavailable":
            raise
        return Health(status="degraded")
    return Health(status="ok")


@router.get("/metrics", response_class=PlainTextResponse, responses=documented_errors(503))
def metrics(request: Request) -> Response:
    """Prometheus metrics, added up over the server's workers."""
    text = generate_latest(request.app.state.metrics.registry)
    return Response(text, media_type=CONTENT_TYPE_LATEST)
