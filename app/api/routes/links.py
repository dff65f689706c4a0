"""Reading, writing and deleting links."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, ValidationError

from app.api.callers import Caller, NamedOwner, caller_of
from app.api.responses import documented_errors, json_response
from app.api.routes.link_bodies import (
    BatchDeleted,
    BatchWritten,
    DeleteBatch,
    LinkPatch,
    ListQuery,
    OneWritten,
    OwnedLink,
    Partial,
    Result,
    Wait,
    WriteBatch,
)
from app.errors import SnipError, describe_problems
from app.links.deleting import Delete, delete_links
from app.links.model import Code, Domain, Link, Version
from app.links.reading import get_link, no_such_link
from app.links.writing import Write, Written, patch_link, write_links
from app.search.listing import LinkPage, list_links
from app.upkeep.live import embed_written, is_small

router = APIRouter(prefix="/links", tags=["links"])


def _accepted(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    return {202: {"model": model, "description": "Stored and found by words; vectors follow."}}


def _writer(request: Request) -> Caller:
    caller = caller_of(request)
    caller.require_write()
    return caller


def _only_new(request: Request) -> bool:
    return request.headers.get("if-none-match") == "*"


def _owner_finder(caller: Caller, *named: NamedOwner) -> Callable[[NamedOwner], int]:
    """Finds each link's owner: its own, or else the one that its batch names."""
    default = caller.owner(*named) if any(name is not None for name in named) else None
    return cache(lambda own: default if own is None and default else caller.owner(own))


def _fault(error: ValidationError | SnipError) -> tuple[str, str]:
    if isinstance(error, SnipError):
        return error.code, error.message
    return "invalid_request", describe_problems(error.errors())


def _counts(results: list[Result], *statuses: str) -> dict[str, int]:
    counts: Counter[str] = Counter(result.status for result in results)
    return {status: counts[status] for status in statuses}


def _one_written(caller: Caller, written: Written, wait: bool) -> Response:
    if written.row is None:  # a late write to a deleted link
        return json_response(Result(status="skipped", domain=written.key[0], code=written.key[1]))
    pending = not embed_written(caller.snip, [written], wait=wait)
    body = OneWritten(**dict(written.row.public()), status=written.status, vectors_pending=pending)
    return json_response(body, 202 if pending else 200)


@router.get("")
def list_page(request: Request, query: Annotated[ListQuery, Query()]) -> LinkPage:
    """Lists links, newest first."""
    caller = caller_of(request)
    return list_links(caller.snip, caller.owner(query.owner_id), query, caller.locked)


@router.post(
    "", response_model=BatchWritten, responses=_accepted(BatchWritten) | documented_errors(409)
)
def write_batch(
    request: Request,
    body: WriteBatch,
    owner_id: NamedOwner = None,
    partial: Partial = False,
    wait: Wait = True,
) -> Response:
    """Creates or replaces all of these links, or none. With `If-None-Match: *` it only creates."""
    caller = _writer(request)
    owner_of = _owner_finder(caller, owner_id, body.owner_id)
    writes: list[Write] = []
    rejections: dict[int, Result] = {}
    for number, given in enumerate(body.links):
        try:
            link = OwnedLink.model_validate(given)
            writes.append(Write(owner_of(link.owner_id), link, only_new=_only_new(request)))
        except (ValidationError, SnipError) as error:
            code, message = _fault(error)
            if not (partial or body.partial) or code not in ("invalid_request", "not_found"):
                raise SnipError(code, f"links.{number}: {message}") from None
            rejections[number] = Result(status="rejected", message=message)
    wait = wait and body.wait
    written = write_links(caller.snip, writes, claimed=wait and is_small(w.link for w in writes))
    pending = not embed_written(caller.snip, written, wait=wait)
    stored = (Result(status=w.status, domain=w.key[0], code=w.key[1]) for w in written)
    results = [rejections.get(number) or next(stored) for number in range(len(body.links))]
    counts = _counts(results, "created", "updated", "unchanged", "skipped", "rejected")
    answer = BatchWritten(**counts, vectors_pending=pending, results=results)
    return json_response(answer, 202 if pending else 200)


@router.post("/delete", response_model=BatchDeleted)
def delete_batch(request: Request, body: DeleteBatch, owner_id: NamedOwner = None) -> Response:
    """Deletes these links. One that is missing is reported, and is no error."""
    caller = _writer(request)
    owner_of = _owner_finder(caller, owner_id, body.owner_id)
    deletes = [
        Delete(owner_of(link.owner_id), (link.domain, link.code), link.version)
        for link in body.links
    ]
    results = [
        Result(status=status, domain=link.domain, code=link.code)
        for link, status in zip(body.links, delete_links(caller.snip, deletes), strict=True)
    ]
    counts = _counts(results, "deleted", "missing", "skipped")
    return json_response(BatchDeleted(**counts, results=results))


@router.get("/{code:path}")
def get_one(request: Request, code: Code, domain: Domain = "", owner_id: NamedOwner = None) -> Link:
    """Reads one link. A code may hold `/`."""
    caller = caller_of(request)
    caller.require_key()
    owner = caller.owner(owner_id)
    with caller.snip.database.transaction(snapshot=True) as conn:
        return get_link(conn, owner, (domain, code)).public()


@router.put(
    "/{code:path}",
    response_model=OneWritten | Result,
    responses=_accepted(OneWritten) | documented_errors(409),
)
def put_one(
    request: Request,
    code: Code,
    body: OwnedLink,
    domain: Domain | None = None,
    owner_id: NamedOwner = None,
    wait: Wait = True,
) -> Response:
    """Creates or replaces one link. With `If-None-Match: *` it only creates."""
    caller = _writer(request)
    if body.code not in (None, code) or len({body.domain, domain} - {None}) > 1:
        message = "The body names another code or domain than the address. PATCH renames a link."
        raise SnipError("invalid_request", message)
    link = body.model_copy(update={"code": code, "domain": domain or body.domain})
    write = Write(caller.owner(owner_id, body.owner_id), link, only_new=_only_new(request))
    [written] = write_links(caller.snip, [write], claimed=wait and is_small([link]))
    return _one_written(caller, written, wait)


@router.patch(
    "/{code:path}",
    response_model=OneWritten | Result,
    responses=_accepted(OneWritten) | documented_errors(409),
)
def patch_one(
    request: Request,
    code: Code,
    body: LinkPatch,
    domain: Domain = "",
    owner_id: NamedOwner = None,
    wait: Wait = True,
) -> Response:
    """Changes the given fields; null empties one. A new `code` or `domain` renames the link."""
    caller = _writer(request)
    owner, given = caller.owner(owner_id, body.owner_id), body.with_nulls_as_blanks()
    written = patch_link(
        caller.snip, owner, (domain, code), given, claimed=wait and is_small([given])
    )
    return _one_written(caller, written, wait)


@router.delete("/{code:path}", response_model=Result)
def delete_one(
    request: Request,
    code: Code,
    domain: Domain = "",
    version: Version | None = None,
    owner_id: NamedOwner = None,
) -> Response:
    """Deletes one link. A `version` is remembered even for a link that has not arrived yet."""
    caller = _writer(request)
    [status] = delete_links(caller.snip, [Delete(caller.owner(owner_id), (domain, code), version)])
    if status == "missing" and version is None:
        raise no_such_link()
    return json_response(Result(status=status, domain=domain, code=code))
