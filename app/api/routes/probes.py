"""Probes for whatever runs the service. They need no key."""

from fastapi import APIRouter, Request
from pydantic import BaseModel

from app.api.responses import documented_errors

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
    snip = request.app.state.snip
    with snip.database.transaction(snapshot=True):
        return Health(status="ok" if snip.last_encoder else "degraded")
