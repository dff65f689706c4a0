"""Reads a request's body within its limits."""

import asyncio
from collections import deque

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from app.errors import SnipError

SMALL_BYTES = 64 * 1024
_SILENCE_SECONDS = 30


class Body:
    """Counts as it reads, because a chunked body does not declare its length."""

    def __init__(self, receive: Receive, declared: int, limit: int) -> None:
        self._receive, self._limit = receive, limit
        self._check(declared)
        self._ahead: deque[Message] = deque()
        self._received = 0
        self._ended = False
        self.start = b""

    @property
    def is_small(self) -> bool:
        return self._ended and self._received <= SMALL_BYTES

    async def read_start(self) -> None:
        """A small body is read whole before its turn, so that a slow sender holds no slot."""
        while not self._ended and self._received <= SMALL_BYTES:
            self._ahead.append(await self._read())
            if self._ahead[-1]["type"] == "http.disconnect":
                raise ClientDisconnect
        self.start = b"".join(message.get("body", b"") for message in self._ahead)

    async def receive(self) -> Message:
        if self._ahead:
            return self._ahead.popleft()
        return await (self._receive() if self._ended else self._read())

    async def _read(self) -> Message:
        try:
            async with asyncio.timeout(_SILENCE_SECONDS):
                message = await self._receive()
        except TimeoutError:
            problem = f"The body stopped arriving for {_SILENCE_SECONDS} seconds."
            raise SnipError("invalid_request", problem) from None
        self._received += len(message.get("body", b""))
        self._ended = not message.get("more_body")
        self._check(self._received)
        return message

    def _check(self, size: int) -> None:
        if size > self._limit:
            raise SnipError("too_large", f"This request may hold {self._limit >> 20} MB at most.")
