"""Cells and JSON values, as the types that a link's fields have."""

import ast
import csv
import re
from contextlib import suppress
from typing import Any

import orjson

from app import limits

_WHOLE = re.compile(r"([+-]?\d{1,30})(?:[.,]0{1,2})?")
_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:")
_BARE_ADDRESS = re.compile(r"(?://)?(?:[\w-]+(?:\.[\w-]+)+\.?|localhost)(?::\d+)?(?:[/?#]|$)")
_SHORT_LINK = re.compile(r"(?i)(?:https?://([^/?#]+)|([^/?#.]++\.[^/?#]++)(?=/))?/*([^?#]*)")
WEB_ADDRESS = re.compile(r"\s*https?://", re.IGNORECASE)
# What people and programs write for "none", in lower case.
PLACEHOLDERS = {"null", "none", "nil", "nan", "n/a", "#n/a", "na", "-", "--", "–", "—", "\\n"}


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list):
        raise ValueError("is a list or an object, not text")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value)


def as_whole_number(value: Any) -> int:
    found = _WHOLE.fullmatch(as_text(value).strip())
    if found is None or (isinstance(value, float) and abs(value) > 2**53):
        raise ValueError("is not a whole number")
    return int(found[1])


def as_json(value: Any) -> Any:
    try:
        return orjson.loads(value) if isinstance(value, str) else value
    except orjson.JSONDecodeError:
        raise ValueError("is not valid JSON") from None


def is_address(text: str) -> bool:
    """Whether text is meant as a URL. Without this, "N/A" would become https://N/A."""
    return bool(_SCHEME.match(text) or _BARE_ADDRESS.match(text))


def is_web_address(cell: str) -> bool:
    """Whether a cell holds one web address, with or without its scheme, and nothing else."""
    cell = cell.strip()
    return " " not in cell and bool(WEB_ADDRESS.match(cell) or _BARE_ADDRESS.match(cell))


def split_short_link(value: Any) -> tuple[str, str]:
    """The domain and code of https://snp.example/sale, snp.example/sale, /sale or sale."""
    first = re.split(r"[,|;]?\s+|[,|;](?=https?://)", as_text(value).strip(), maxsplit=1)[0]
    found = _SHORT_LINK.match(first)
    assert found is not None  # every part of the pattern is optional
    return found[1] or found[2] or "", found[3].rstrip("/")


def as_tags(value: Any, by_spaces: bool = False) -> list[str]:
    if isinstance(value, str):
        value = _split_tags(value.strip(), by_spaces)
    elif not isinstance(value, list | dict):
        value = [value]
    return [tag if isinstance(tag, str) else _tag_name(tag) for tag in value if tag is not None]


def _tag_name(tag: Any) -> str:
    if isinstance(tag, dict):
        tag = next((tag[key] for key in ("name", "label", "title", "tag") if key in tag), tag)
    return as_text(tag)


def _split_tags(text: str, by_spaces: bool) -> list[Any]:
    if text.startswith("[") and text.endswith("]"):
        with suppress(orjson.JSONDecodeError):
            return list(orjson.loads(text))
        if text.startswith("['") and len(text) < limits.TAGS * limits.TAG:  # as pandas writes lists
            with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
                return list(ast.literal_eval(text))
    if text.startswith("{") and text.endswith("}"):  # as Postgres writes arrays
        with suppress(csv.Error):
            return next(csv.reader([text[1:-1]], escapechar="\\"))
    if by_spaces:
        return text.split()
    return text.split(next((mark for mark in "|,;" if mark in text), "\n"))
