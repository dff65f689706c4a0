"""The service's log: one JSON object a line, on standard error, with nothing of a user's in it."""

import logging
import os
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import orjson

from app.errors import SnipError
from app.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

_MOST_WAITING = 20_000
_FLUSH_SECONDS = 0.1
_ATOMIC_BYTES = 4096  # a pipe keeps a write of this size whole, so workers' lines do not mix
_STANDARD_ERROR = 2


def describe_exception(error: BaseException | None, *, messages: bool) -> list[dict[str, Any]]:
    """Each cause's type and place. Its message can quote a query, a link or a password."""
    causes: list[dict[str, Any]] = []
    while error is not None and len(causes) < 5:
        cause: dict[str, Any] = {"type": type(error).__name__}
        if sqlstate := getattr(error, "sqlstate", None):
            cause["sqlstate"] = sqlstate
        if messages:
            cause["message"] = str(error)
        cause["stack"] = [
            f"{frame.f_globals.get('__name__')}:{line} {frame.f_code.co_name}"
            for frame, line in traceback.walk_tb(error.__traceback__)
        ][-20:]
        causes.append(cause)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return causes


def _fit_to_log(argument: object) -> object:
    is_foreign = isinstance(argument, BaseException) and not isinstance(argument, SnipError)
    return type(argument).__name__ if is_foreign and not isinstance(argument, OSError) else argument


class JsonLog(logging.Handler):
    """Writes from its own thread, and drops lines rather than let a stuck reader stop requests."""

    def __init__(self, *, with_text: bool) -> None:
        super().__init__()
        self._with_text = with_text
        self._lines: deque[dict[str, Any]] = deque(maxlen=_MOST_WAITING)
        self._written = threading.Event()
        threading.Thread(target=self._write, name="snip-log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        if not self._with_text and isinstance(record.args, tuple):
            record.args = tuple(map(_fit_to_log, record.args))
        message = record.getMessage()
        if not self._with_text and not record.name.startswith("app."):
            message = message.partition("\n")[0]  # libraries print their data on later lines
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": message,
            "pid": record.process,
        }
        if this_request := request_id.get():
            line["request_id"] = this_request
        if record.exc_info:
            line["exception"] = describe_exception(record.exc_info[1], messages=self._with_text)
        self._lines.append(line | getattr(record, "fields", {}))

    def _write(self) -> None:
        while True:
            time.sleep(_FLUSH_SECONDS)
            chunk = b""
            while self._lines:
                text = _encoded(self._lines.popleft())
                if len(chunk) + len(text) > _ATOMIC_BYTES:
                    _put(chunk)
                    chunk = b""
                chunk += text
            _put(chunk)
            if not self._lines:
                self._written.set()

    def flush(self) -> None:
        self._written.clear()
        self._written.wait(1)


def _encoded(line: dict[str, Any]) -> bytes:
    try:
        return orjson.dumps(line, str, orjson.OPT_APPEND_NEWLINE | orjson.OPT_UTC_Z)
    except orjson.JSONEncodeError:  # a lone surrogate
        return _encoded({"time": line["time"], "level": line["level"], "message": ascii(line)})


def _put(chunk: bytes) -> None:
    with suppress(OSError):
        while chunk:
            chunk = chunk[os.write(_STANDARD_ERROR, chunk) :]


def _log_thread_failure(failure: threading.ExceptHookArgs) -> None:
    logging.getLogger(__name__).error("a thread failed", exc_info=failure.exc_value)


def start_logging(settings: Settings) -> None:
    """Libraries log only their warnings, as their debugging lines hold what they were given."""
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    handler = JsonLog(with_text=settings.log_queries)
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("app").setLevel(level)
    logging.captureWarnings(True)
    threading.excepthook = _log_thread_failure
