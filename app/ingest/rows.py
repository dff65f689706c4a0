"""From a record to a valid link."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from app.errors import describe_problems
from app.ingest.columns import Layout
from app.ingest.dates import parse_date
from app.ingest.records import DateOrder
from app.ingest.sources import UNDECODED
from app.ingest.values import (
    PLACEHOLDERS,
    as_json,
    as_tags,
    as_text,
    as_whole_number,
    is_address,
    split_short_link,
)
from app.links.model import LinkInput
from app.links.writing import Supplied

_BLANK: tuple[Any, ...] = (None, "", [], {})


class Row(NamedTuple):
    owner: str | None  # an id or a name, as the file gives it
    link: LinkInput
    vectors: Supplied | None


def first_value(values: dict[str, Any], layout: Layout, field: str) -> Any:
    for column in layout.columns.get(field, ()):
        if values[column] not in _BLANK:
            return values[column]
    return None


def make_row(values: dict[str, Any], layout: Layout, date_order: Callable[[], DateOrder]) -> Row:
    """Blank values stay None. Raises ValueError with the reason to reject the row."""
    fields: dict[str, Any] = {}
    for field, columns in layout.columns.items():
        for column in columns:
            value = values[column]
            if not value and value in _BLANK:
                continue
            try:
                _set_field(fields, field, value, layout, date_order)
            except ValueError as error:
                raise ValueError(f"{field}: {error}") from None
    if "url" not in fields:
        raise ValueError("url: is missing")
    if "short_url" in fields:
        domain, code = split_short_link(fields.pop("short_url"))
        # Beside a code, a blank in a domain column means the default domain.
        if domain and not ("code" in fields and "domain" in layout.columns):
            fields.setdefault("domain", domain)
        if code:
            fields.setdefault("code", code)
    owner, model = fields.pop("owner_id", None), fields.pop("model", None)
    vectors = _vectors(model, fields.pop("vectors")) if "vectors" in fields else None
    try:
        return Row(owner, LinkInput.model_validate(fields), vectors)
    except ValidationError as error:
        raise ValueError(describe_problems(error.errors())) from None


def _set_field(
    fields: dict[str, Any],
    field: str,
    value: Any,
    layout: Layout,
    date_order: Callable[[], DateOrder],
) -> None:
    if isinstance(value, str) and not value.isascii() and UNDECODED.search(value):
        raise ValueError("holds bytes of another encoding; name the right one with --encoding")
    match field:
        case "url":
            url = as_text(value).strip()
            if not is_address(url):
                raise ValueError(f"{url[:60]!r} is not a web address")
            fields[field] = url
        case "title":
            fields.setdefault(field, as_text(value))
        case "notes":
            notes = as_text(value)
            before = fields.get(field, notes)
            fields[field] = notes if before == notes else f"{before}\n\n{notes}"
        case "tags":
            if tags := [tag for tag in as_tags(value, layout.pinboard) if tag.strip()]:
                fields[field] = fields.get(field, []) + tags
        case "created_at":
            if text := as_text(value).strip():
                fields[field] = parse_date(text, date_order)
        case "version":
            fields[field] = as_whole_number(value)
        case "metadata" | "vectors":
            if parsed := as_json(value):
                fields[field] = parsed
        case "short_url" if as_text(value).strip().lower() in PLACEHOLDERS:
            pass
        case _:
            if text := as_text(value).strip():
                fields.setdefault(field, text)


def _vectors(model: str | None, lists: Any) -> Supplied:
    if model is None:
        raise ValueError("model: is missing, and vectors need the name of their model")
    try:
        with np.errstate(over="ignore"):
            array = np.array(lists, dtype=np.float32, ndmin=2)
    except (ValueError, TypeError, OverflowError):
        array = None
    if array is None or array.ndim != 2:
        raise ValueError("vectors: must be lists of numbers, all of one size")
    return Supplied(model, array)
