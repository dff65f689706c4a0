"""What every request passes before its route: the key is checked, and the body is bounded."""

import logging

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import limits
from app.api.authentication import Authenticator
from app.api.responses import error_response
from app.context import Snip
from app.errors import SnipError

log = logging.getLogger(__name__)


def _too_large() -> SnipError:
    return SnipError("too_large", f"A request may hold {limits.REQUEST_BYTES >> 20} MB at most.")


def _bounded(receive: Receive) -> Receive:
    """Counts as it reads, because a chunked body does not declare its length."""
    received = 0

    async def bounded() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limits.REQUEST_BYTES:
            raise _too_large()
        return message

    return bounded


class Gateway:
    def __init__(self, app: ASGIApp, snip: Snip) -> None:
        self._app = app
        self._authenticator = Authenticator(snip)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        try:
            headers = Headers(scope=scope)
            if scope["path"].removeprefix(scope.get("root_path", "")).startswith("/v1/"):
                scope["caller"] = await self._authenticator.authenticate(
                    headers.get("authorization", "")
                )
            if int(headers.get("content-length", 0)) > limits.REQUEST_BYTES:
                raise _too_large()
            await self._app(scope, _bounded(receive), send)
        except SnipError as error:
            await error_response(error)(scope, receive, send)
        except Exception:
            log.exception("a request failed")
            await error_response(SnipError("internal_error", "Something went wrong."))(
                scope, receive, send
            )
