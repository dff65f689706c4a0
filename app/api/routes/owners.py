"""Owners, for Snip's own back end."""

from fastapi import APIRouter, Request
from pydantic import BaseModel

from app.api.callers import caller_of
from app.api.responses import documented_errors
from app.context import Snip
from app.upkeep.owners import OwnerChange, OwnerSummary, change_owner, delete_owner, describe_owner

router = APIRouter(prefix="/owners", tags=["owners"])


class OwnerDeleted(BaseModel):
    deleted: int


def _for_service(request: Request, owner_id: str) -> tuple[Snip, int]:
    caller = caller_of(request)
    caller.require_service()
    if request.method != "GET":
        caller.require_write()
    return caller.snip, caller.owner(owner_id)


@router.get("/{owner_id}")
def get_owner(request: Request, owner_id: str) -> OwnerSummary:
    """Gives an owner's counts, backlog, language and name."""
    return describe_owner(*_for_service(request, owner_id))


@router.patch("/{owner_id}", responses=documented_errors(409))
def patch_owner(request: Request, owner_id: str, body: OwnerChange) -> OwnerSummary:
    """Sets an owner's name or language. A new language re-analyses its links before the answer."""
    return change_owner(*_for_service(request, owner_id), body)


@router.delete("/{owner_id}")
def remove_owner(request: Request, owner_id: str) -> OwnerDeleted:
    """Deletes an owner with its links, keys and name, and says how many links it had."""
    return OwnerDeleted(deleted=delete_owner(*_for_service(request, owner_id)))
