"""Who is calling, and for which owner they may act."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Request
from pydantic import Field, StrictInt

from app.context import Snip
from app.database.connection import Connection
from app.errors import SnipError
from app.owners.keys import ApiKey
from app.owners.names import resolve_owner
from app.search.request import Filters

NamedOwner = Annotated[
    StrictInt | Annotated[str, Field(max_length=255)] | None,
    Field(description="An owner's id or name. A service key must give it."),
]


@dataclass(frozen=True)
class Caller:
    snip: Snip
    key: ApiKey
    own_owner: int | None  # None for a service key
    is_token: bool = False
    locked: tuple[Filters, ...] = ()

    def owner(self, *named: int | str | None) -> int:
        """The owner to act for, given every place where the request could have named one."""
        try:
            owners = {
                resolve_owner(self.snip.database, name) for name in set(named) if name is not None
            }
        except SnipError as error:
            if self.own_owner is None or error.code != "not_found":
                raise
            raise _another_owner() from None  # which names exist is not for owners to learn
        if self.own_owner is not None:
            if owners - {self.own_owner}:
                raise _another_owner()
            return self.own_owner
        if len(owners) != 1:
            problem = "names two owners" if owners else "a service key must name the owner"
            raise SnipError("invalid_request", f"owner_id: {problem}")
        return owners.pop()

    def require_key(self) -> None:
        if self.is_token:
            raise SnipError("forbidden", "A token may only search.")

    def require_write(self) -> None:
        self.require_key()
        if self.key.scope != "write":
            raise SnipError("forbidden", "This key may only search.")

    def require_live_key(self, conn: Connection) -> None:
        """Asked before a write commits, so that none outlives its key or its owner."""
        select = "SELECT FROM snip.api_keys WHERE id = %s AND revoked_at IS NULL"
        if not conn.execute(select, [self.key.id]).rowcount:
            raise unknown_key()

    def require_service(self) -> None:
        if self.own_owner is not None:
            raise SnipError("forbidden", "This needs a service key.")

    @property
    def may_write(self) -> bool:
        return self.key.scope == "write" and not self.is_token


def unknown_key() -> SnipError:
    return SnipError("unauthorized", "The key or token is unknown, revoked or expired.")


def _another_owner() -> SnipError:
    return SnipError("forbidden", "This key is for another owner.")


def caller_of(request: Request) -> Caller:
    """The gateway has authenticated every request under /v1."""
    caller: Caller = request.scope["caller"]
    return caller
