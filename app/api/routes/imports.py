"""Uploading an export file. It takes the same path as `snip ingest`."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated

import orjson
from anyio import from_thread
from fastapi import APIRouter, Query, Request, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from starlette.concurrency import run_in_threadpool
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from app import limits
from app.api.callers import Caller, NamedOwner, caller_of
from app.api.responses import error_response
from app.errors import SnipError
from app.ingest.columns import parse_choices
from app.ingest.pipeline import IngestOptions, ingest
from app.ingest.records import DateOrder, ReadOptions, unreadable
from app.ingest.report import Report
from app.ingest.sources import Source, known_encoding
from app.progress import Advance, Progress, no_progress

router = APIRouter(tags=["links"])

_UNPACKED_BYTES = 16 * limits.REQUEST_BYTES
_JSON_LINES = "application/x-ndjson"
_FLAG = re.compile(r"--(map|encoding|date-order)\b")
_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class ImportQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    owner_id: NamedOwner = None
    name: str = Field("upload", max_length=255, description="What the report calls the file.")
    dry_run: bool = Field(False, description="Give a preview, and store nothing.")
    overwrite: bool = Field(False, description="Empty the fields that a row leaves blank.")
    map: list[str] = Field([], max_length=50, description="FIELD=COLUMN, such as `url=Address`.")
    encoding: Annotated[str, Field(max_length=50), AfterValidator(known_encoding)] | None = None
    date_order: DateOrder | None = Field(None, description="How to read 03/04/2026.")
    progress: bool = Field(False, description="Answer in JSON Lines: progress, then the report.")


def _check_unpacked_size(body: bytes) -> None:
    # Any other fault in the file is for the ingest to name.
    with suppress(OSError, EOFError, zlib.error), gzip.open(io.BytesIO(body)) as unpacked:
        if unpacked.seek(_UNPACKED_BYTES + 1) > _UNPACKED_BYTES:
            message = f"An upload may unpack to {_UNPACKED_BYTES >> 20} MB. Use `snip ingest`."
            raise SnipError("too_large", message)


def _with_parameters(message: str) -> str:
    """What the command takes as flags, this route takes as parameters."""
    return _FLAG.sub(lambda flag: flag[1].replace("-", "_"), message)


def _import(caller: Caller, query: ImportQuery, body: bytes, progress: Progress) -> Report:
    reading = ReadOptions(parse_choices(query.map), query.encoding, query.date_order)
    options = IngestOptions(
        caller.owner(query.owner_id),
        reading,
        query.overwrite,
        wait=False,
        index=False,
        dry_run=query.dry_run,
    )
    _check_unpacked_size(body)
    source = Source(query.name, io.BytesIO(body))
    try:
        report = ingest(lambda: caller.snip, [source], options, progress)
        if (file := report.files[0]).error:
            raise unreadable(f"{file.name}: {file.error}")
    except SnipError as error:
        raise SnipError(error.code, _with_parameters(error.message)) from error
    for row in report.errors:
        row.message = _with_parameters(row.message)
    return report


class ProgressResponse(StreamingResponse):
    """Runs the import while it answers, so no process has to remember a job.

    The answer begins with the first progress. An error before that has its usual status.
    """

    def __init__(self, work: Callable[[Progress], Report]) -> None:
        super().__init__((), headers={"X-Accel-Buffering": "no"}, media_type=_JSON_LINES)
        self._work = work
        self._begun = False

    async def _write(self, send: Send, line: bytes, more: bool) -> None:
        if not self._begun:
            self._begun = True
            await send({"type": "http.response.start", "status": 200, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": line + b"\n", "more_body": more})

    @contextmanager
    def _step(self, send: Send, step: str, total: int | None) -> Iterator[Advance]:
        done = 0

        def advance(links: int) -> None:
            nonlocal done
            done += links
            line = orjson.dumps({"step": step, "done": done, "total": total})
            from_thread.run(self._write, send, line, True)

        advance(0)
        yield advance

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            report = await run_in_threadpool(self._work, partial(self._step, send))
            last = b'{"report":%b}' % report.model_dump_json().encode()
        except SnipError as error:
            if not self._begun:
                raise
            last = bytes(error_response(scope, error).body)
        await self._write(send, last, False)


@router.post(
    "/imports",
    response_model=Report,
    responses={200: {"content": {_JSON_LINES: {"schema": {"type": "string"}}}}},
    openapi_extra={"requestBody": {"required": True, "content": _FILE}},
)
async def import_file(
    request: Request, query: Annotated[ImportQuery, Query()]
) -> Report | Response:
    """Loads the file in the body: anything that `snip ingest` reads. Vectors follow."""
    caller = caller_of(request)
    caller.require_write()
    work = partial(_import, caller, query, await request.body())
    return ProgressResponse(work) if query.progress else await run_in_threadpool(work, no_progress)
