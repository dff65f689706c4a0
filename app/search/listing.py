"""An owner's links page by page, newest first, filtered like a search."""

import base64
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from pydantic import BaseModel, Field, TypeAdapter

from app import limits
from app.context import Snip
from app.database.connection import owner_sql
from app.database.masks import Mask, restriction_sql
from app.errors import SnipError
from app.links.model import Link, Moment, Url
from app.links.reading import links_by_id
from app.owners.owner import read_owner
from app.search.request import Filters
from app.search.scope import IN_PERIOD, holding_any, period_of, read_scope
from app.search.state import SEARCH_SETTINGS
from app.text.exact import url_term

_POSITION = TypeAdapter(tuple[Moment, int])
_FETCH_COST = 30  # of a link, in entries of an index


class ListRequest(Filters):
    url: Url | None = Field(
        None, description="Links to this URL; scheme, www and a last slash aside."
    )
    limit: int = Field(limits.PAGE, ge=1, le=limits.PAGE)
    cursor: str | None = Field(None, max_length=200, description="The last page's `next_cursor`.")


class LinkPage(BaseModel):
    links: list[Link]
    next_cursor: str | None


def _position(cursor: str | None) -> tuple[datetime | str, int]:
    try:
        return (
            _POSITION.validate_json(base64.urlsafe_b64decode(cursor)) if cursor else ("infinity", 0)
        )
    except ValueError:
        raise SnipError("invalid_request", "cursor: is not one that this route gave") from None


def _are_few(scope: Mask, limit: int) -> bool:
    """Whether fetching and sorting them all is quicker than meeting a page of them in the index."""
    return _FETCH_COST * int(np.count_nonzero(scope)) ** 2 <= limit * len(scope)


def list_links(
    snip: Snip, owner_id: int, request: ListRequest, locked: Sequence[Filters] = ()
) -> LinkPage:
    moment, link_id = _position(request.cursor)
    # The index that gives the order takes the dates too.
    undated = request.model_copy(update={"created_after": None, "created_before": None})
    with snip.database.transaction(snapshot=True, settings=SEARCH_SETTINGS) as conn:
        owner = read_owner(conn, owner_id)
        with_url = holding_any(conn, owner, [url_term(request.url)]) if request.url else None
        scope = read_scope(conn, owner, [undated, *locked], within=with_url)
        restriction, bitmap = restriction_sql(scope, "id")
        if scope is not None and not bitmap and _are_few(scope, request.limit):
            conn.execute("SET LOCAL enable_sort = on")
        found = conn.execute(
            f"""SELECT created_at, id FROM snip.links WHERE {owner_sql(owner_id)}{restriction}
                AND {IN_PERIOD} AND (created_at, id) < (%(moment)s::timestamptz, %(id)s)
                ORDER BY created_at DESC, id DESC LIMIT {request.limit + 1}""",
            {**period_of(request), "moment": moment, "id": link_id, "bitmap": bitmap},
        ).fetchall()
        page = found[: request.limit]
        rows = links_by_id(conn, owner_id, [link for _, link in page])
    cursor = (
        base64.urlsafe_b64encode(_POSITION.dump_json(page[-1])).decode()
        if len(found) > len(page)
        else None
    )
    return LinkPage(
        links=[rows[link].public() for _, link in page if link in rows], next_cursor=cursor
    )
