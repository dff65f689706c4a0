"""Checks keys and search tokens."""

import hmac
import re
import time
from datetime import datetime

import jwt
from starlette.concurrency import run_in_threadpool

from app.api.callers import Caller
from app.context import Snip
from app.errors import SnipError
from app.owners import keys
from app.owners.keys import ApiKey
from app.search.request import Filters

# How long a revoked key can go on working in a process that has just seen it.
KEY_CACHE_SECONDS = 2.0
_MOST_CACHED = 10_000
_KEY_ID = re.compile(r"[0-9a-f]{12}")
_ALGORITHM = "HS256"


def _signing_secret(key: ApiKey) -> bytes:
    """Derived from the key, so that revoking a key ends its tokens too."""
    return hmac.digest(key.digest, b"search token", "sha256")


def mint_token(key: ApiKey, owner_id: int, filters: Filters, expires_at: datetime) -> str:
    claims = {
        "sub": str(owner_id),
        "exp": expires_at,
        "filters": filters.model_dump(mode="json", exclude_defaults=True),
    }
    return jwt.encode(claims, _signing_secret(key), _ALGORITHM, {"kid": key.id})


def _refusal() -> SnipError:
    return SnipError("unauthorized", "The key or token is unknown, revoked or expired.")


class Authenticator:
    def __init__(self, snip: Snip) -> None:
        self._snip = snip
        self._cache: dict[str, tuple[float, ApiKey | None]] = {}

    async def _key(self, key_id: object) -> ApiKey:
        if not isinstance(key_id, str) or not _KEY_ID.fullmatch(key_id):
            raise _refusal()
        now = time.monotonic()
        checked_at, key = self._cache.get(key_id, (-KEY_CACHE_SECONDS, None))
        if now - checked_at >= KEY_CACHE_SECONDS:
            key = await run_in_threadpool(keys.live_key, self._snip.database, key_id)
            if len(self._cache) >= _MOST_CACHED:
                self._cache.clear()
            self._cache[key_id] = now, key
        if key is None:
            raise _refusal()
        return key

    async def authenticate(self, authorization: str) -> Caller:
        scheme, _, secret = authorization.partition(" ")
        secret = secret.strip()
        if scheme.lower() != "bearer" or not secret:
            raise SnipError("unauthorized", "Send a key in the header `Authorization: Bearer KEY`.")
        if secret.startswith(keys.PREFIX):
            key = await self._key(keys.id_of(secret))
            if not hmac.compare_digest(key.digest, keys.digest_of(secret)):
                raise _refusal()
            return Caller(self._snip, key, key.owner)
        try:
            key = await self._key(jwt.get_unverified_header(secret).get("kid"))
            claims = jwt.decode(
                secret, _signing_secret(key), [_ALGORITHM], {"require": ["exp", "sub"]}
            )
        except jwt.InvalidTokenError:
            raise _refusal() from None
        if key.owner not in (None, int(claims["sub"])):
            raise _refusal()
        return Caller(self._snip, key, int(claims["sub"]), True, (Filters(**claims["filters"]),))
