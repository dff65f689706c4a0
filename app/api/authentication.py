"""Checks keys and search tokens."""

import asyncio
import base64
import hmac
import re
import time
from datetime import datetime

import jwt
from starlette.concurrency import run_in_threadpool

from app.api.callers import Caller, unknown_key
from app.context import Snip
from app.errors import SnipError
from app.operations.lanes import Lane
from app.owners import keys
from app.owners.keys import ApiKey
from app.search.request import Filters

# How long a revoked key can go on working in a process that has just seen it.
KEY_CACHE_SECONDS = 2.0
_MOST_CACHED = 10_000
_KEY_ID = re.compile(r"[0-9a-f]{12}")
_ALGORITHM = "HS256"


def _signing_secret(key: ApiKey) -> jwt.PyJWK:
    """Derived from the key, so that revoking a key ends its tokens too."""
    secret = hmac.digest(key.digest, b"search token", "sha256")
    return jwt.PyJWK({"kty": "oct", "k": base64.urlsafe_b64encode(secret).decode()}, _ALGORITHM)


def mint_token(key: ApiKey, owner_id: int, filters: Filters, expires_at: datetime) -> str:
    claims = {
        "sub": str(owner_id),
        "exp": expires_at,
        "filters": filters.model_dump(mode="json", exclude_defaults=True),
    }
    return jwt.encode(claims, _signing_secret(key), _ALGORITHM, {"kid": key.id})


class Authenticator:
    def __init__(self, snip: Snip, lane: Lane) -> None:
        self._snip, self._lane = snip, lane
        self._cache: dict[str, tuple[float, ApiKey]] = {}
        self._checks: dict[str, asyncio.Task[ApiKey | SnipError]] = {}

    async def _check(self, key_id: str) -> ApiKey | SnipError:
        is_known = key_id in self._cache  # a flood of made-up keys waits in a queue of its own
        try:
            await self._lane.enter(is_known)
            try:
                now = time.monotonic()
                key = await run_in_threadpool(keys.live_key, self._snip.database, key_id)
            finally:
                self._lane.leave(is_known)
        except SnipError as error:
            return error
        finally:
            del self._checks[key_id]
        self._cache.pop(key_id, None)
        if key is None:
            return unknown_key()
        if len(self._cache) >= _MOST_CACHED:
            del self._cache[next(iter(self._cache))]
        self._cache[key_id] = now, key
        return key

    async def _key(self, key_id: object) -> ApiKey:
        if not isinstance(key_id, str) or not _KEY_ID.fullmatch(key_id):
            raise unknown_key()
        checked_at, key = self._cache.get(key_id, (0, None))
        age = time.monotonic() - checked_at
        # A key in steady use is checked again early, so that no request waits for it.
        if (key is None or age >= KEY_CACHE_SECONDS / 2) and key_id not in self._checks:
            self._checks[key_id] = asyncio.create_task(self._check(key_id))
        if key and age < KEY_CACHE_SECONDS:
            return key
        found = await asyncio.shield(self._checks[key_id])
        if isinstance(found, SnipError):
            raise SnipError(found.code, found.message)
        return found

    async def authenticate(self, authorization: str) -> Caller:
        scheme, _, secret = authorization.partition(" ")
        secret = secret.strip()
        if scheme.lower() != "bearer" or not secret:
            raise SnipError("unauthorized", "Send a key in the header `Authorization: Bearer KEY`.")
        if secret.startswith(keys.PREFIX):
            key = await self._key(keys.id_of(secret))
            if not hmac.compare_digest(key.digest, keys.digest_of(secret)):
                raise unknown_key()
            return Caller(self._snip, key, key.owner)
        try:
            key = await self._key(jwt.get_unverified_header(secret).get("kid"))
            claims = jwt.decode(
                secret, _signing_secret(key), [_ALGORITHM], {"require": ["exp", "sub"]}
            )
        except jwt.InvalidTokenError:
            raise unknown_key() from None
        if key.owner not in (None, int(claims["sub"])):
            raise unknown_key()
        return Caller(self._snip, key, int(claims["sub"]), True, (Filters(**claims["filters"]),))
