"""Short-lived search tokens, and what a key or token may do."""

from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from app.api.authentication import mint_token
from app.api.callers import NamedOwner, caller_of
from app.errors import SnipError
from app.search.request import Filters

router = APIRouter(tags=["tokens"])

_LONGEST_TOKEN = 6_000  # proxies commonly refuse a header of 8 KB


class TokenRequest(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={"examples": [{"expires_in": 900, "filters": {"tags": ["public"]}}]},
    )

    owner_id: NamedOwner = None
    expires_in: int = Field(900, ge=1, le=86_400, description="Seconds.")
    filters: Filters = Field(Filters(), description="These bind everything that the token reads.")


class Token(BaseModel):
    token: str
    expires_at: datetime


class Access(BaseModel):
    owner_id: int | None = Field(description="Null for a service key.")
    may_write: bool


@router.post("/tokens")
def create_token(request: Request, body: TokenRequest, owner_id: NamedOwner = None) -> Token:
    """Mints a search-only token for one owner, safe to give to a browser. It ends with its key."""
    caller = caller_of(request)
    caller.require_key()
    expires_at = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=body.expires_in + 1)
    token = mint_token(caller.key, caller.owner(owner_id, body.owner_id), body.filters, expires_at)
    if len(token) > _LONGEST_TOKEN:
        raise SnipError(
            "invalid_request", f"filters: a token holds {_LONGEST_TOKEN} characters at most"
        )
    return Token(token=token, expires_at=expires_at)


@router.get("/access")
async def access(request: Request) -> Access:
    """Says what the caller's key or token may do."""
    caller = caller_of(request)
    return Access(owner_id=caller.own_owner, may_write=caller.may_write)
