"""API keys. Only a key's hash is stored, so it can be shown once and never again."""

import hashlib
import secrets
from datetime import datetime
from typing import Literal, NamedTuple

from app.database.connection import Database
from app.errors import SnipError

Scope = Literal["search", "write"]
PREFIX = "snip_"
_ID_DIGITS = 12


class ApiKey(NamedTuple):
    id: str  # the key's own first characters after the prefix; no secret
    digest: bytes
    owner: int | None  # None for a service key
    scope: Scope
    label: str
    rate_limit: float | None
    created_at: datetime
    revoked_at: datetime | None


_SELECT = f"SELECT {', '.join(ApiKey._fields)} FROM snip.api_keys"


def digest_of(key: str) -> bytes:
    # A key is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(key.encode(errors="replace")).digest()


def id_of(key_or_id: str) -> str:
    return key_or_id.removeprefix(PREFIX)[:_ID_DIGITS]


def create_key(
    database: Database,
    owner_id: int | None,
    scope: Scope = "write",
    label: str = "",
    rate_limit: float | None = None,
) -> str:
    key = f"{PREFIX}{secrets.token_hex(_ID_DIGITS // 2)}_{secrets.token_hex(32)}"
    with database.transaction() as conn:
        conn.execute(
            "INSERT INTO snip.api_keys (id, digest, owner, scope, label, rate_limit)"
            " VALUES (%s, %s, %s, %s, %s, %s)",
            [id_of(key), digest_of(key), owner_id, scope, label, rate_limit],
        )
    return key


def live_key(database: Database, key_id: str) -> ApiKey | None:
    with database.transaction(snapshot=True) as conn:
        row = conn.execute(f"{_SELECT} WHERE id = %s AND revoked_at IS NULL", [key_id]).fetchone()
    return ApiKey._make(row) if row else None


def list_keys(database: Database, owner_id: int | None = None) -> list[ApiKey]:
    with database.transaction(snapshot=True) as conn:
        rows = conn.execute(
            f"{_SELECT} WHERE %(owner)s::bigint IS NULL OR owner = %(owner)s ORDER BY created_at",
            {"owner": owner_id},
        )
        return list(map(ApiKey._make, rows.fetchall()))


def revoke_key(database: Database, key_or_id: str) -> None:
    with database.transaction() as conn:
        revoked = conn.execute(
            "UPDATE snip.api_keys SET revoked_at = coalesce(revoked_at, now()) WHERE id = %s",
            [id_of(key_or_id)],
        )
        if not revoked.rowcount:
            raise SnipError("not_found", "There is no such key. `snip keys list` shows their ids.")
