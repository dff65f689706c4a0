"""What a link is, and what makes one valid. Every door validates through these types."""

import base64
import hashlib
import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Annotated, Any

import orjson
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from app import limits

_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*):(?!\d+(?:[/?#]|$))")
_HOST = re.compile(r"[^:]+://(?:[^/?#]*@)?([^/?#]*)")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_SHORT_NUMBER = re.compile(r"[1-9]\d{0,7}")
DERIVED_CODE_LENGTH = 20
_WEB_SCHEMES = ("http", "https", "ftp", "ftps")


def drop_nul(value: Any) -> Any:
    return value.replace("\0", "") if isinstance(value, str) else value


def clean_url(url: str) -> str:
    # Browsers ignore control characters, so "java\tscript:" must not slip past the check.
    url = _CONTROL.sub("", url).strip()
    if not url:
        raise ValueError("is empty")
    scheme = _SCHEME.match(url)
    if scheme is None:
        url = "https://" + url.removeprefix("//")
    elif scheme[1].lower() not in _WEB_SCHEMES:
        raise ValueError(f"{scheme[1][:20].lower()}: is not a web link")
    host = _HOST.match(url)
    if host is None or " " in host[1] or not any(c.isalnum() for c in host[1]):
        raise ValueError("has no valid host name")
    if len(url) > limits.URL:
        raise ValueError(f"is longer than {limits.URL} characters")
    return url


@lru_cache(maxsize=8192)  # a batch asks for each link's several times
def derive_code(url: str) -> str:
    """100 bits of the URL's hash, in letters and digits that are safe in any path."""
    digest = hashlib.sha256(url.encode()).digest()[:15]
    return base64.b32encode(digest)[:DERIVED_CODE_LENGTH].decode().lower()


def _clean_code(code: str) -> str:
    code = code.strip()
    if not code:
        raise ValueError("is empty")
    if code in (".", ".."):
        raise ValueError("cannot be part of an address")
    if _CONTROL.search(code):
        raise ValueError("holds a control character")
    return code


def _clean_tags(tags: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, tags))))


def _without_nul(value: Any) -> Any:
    if isinstance(value, dict):
        return {drop_nul(key): _without_nul(item) for key, item in value.items()}
    return [_without_nul(item) for item in value] if isinstance(value, list) else drop_nul(value)


def _clean_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    try:
        size = len(orjson.dumps(metadata))
    except orjson.JSONEncodeError as error:
        raise ValueError(f"is not plain JSON ({error})") from None
    if size > limits.METADATA_BYTES:
        raise ValueError(f"is larger than {limits.METADATA_BYTES // 1024} KB")
    return dict(_without_nul(metadata))


def _no_short_number(value: Any) -> Any:
    """As a Unix time, 2026 or 20260305 would quietly become a day in 1970."""
    if isinstance(value, str | int) and _SHORT_NUMBER.fullmatch(str(value)):
        raise ValueError("must be an ISO date such as 2026-03-05, or a Unix time")
    return value


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError("is out of range") from None


_NO_NUL = BeforeValidator(drop_nul)

Code = Annotated[str, Field(max_length=limits.CODE), _NO_NUL, AfterValidator(_clean_code)]
Domain = Annotated[
    str, Field(max_length=limits.DOMAIN), _NO_NUL, AfterValidator(lambda d: d.strip().lower())
]
Url = Annotated[str, Field(max_length=limits.URL), _NO_NUL, AfterValidator(clean_url)]
Title = Annotated[str, Field(max_length=limits.TITLE), _NO_NUL]
Notes = Annotated[str, Field(max_length=limits.NOTES), _NO_NUL]
Tag = Annotated[str, Field(max_length=limits.TAG), _NO_NUL]
Tags = Annotated[list[Tag], Field(max_length=limits.TAGS), AfterValidator(_clean_tags)]
Moment = Annotated[datetime, BeforeValidator(_no_short_number), AfterValidator(_in_utc)]
Metadata = Annotated[dict[str, Any], AfterValidator(_clean_metadata)]
Version = Annotated[int, Field(ge=-limits.BIGINT, le=limits.BIGINT)]


class LinkFields(BaseModel):
    """Some of a link's fields. None means "not given"."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    code: Code | None = Field(None, description="Case-sensitive. Derived from the URL if missing.")
    domain: Domain | None = Field(None, description="The short link's domain; empty by default.")
    url: Url | None = None
    title: Title | None = None
    notes: Notes | None = None
    tags: Tags | None = None
    created_at: Moment | None = Field(None, description="UTC unless it names an offset.")
    metadata: Metadata | None = Field(None, description="Returned, but not searched.")
    version: Version | None = Field(None, description="A write with a lower one is skipped.")


class LinkInput(LinkFields):
    """A link to store."""

    url: Url

    @property
    def key(self) -> tuple[str, str]:
        """(domain, code): what identifies the link within its owner."""
        return self.domain or "", self.code or derive_code(self.url)


class Link(BaseModel):
    """A stored link."""

    code: str
    domain: str
    url: str
    title: str
    notes: str
    tags: list[str]
    created_at: datetime
    metadata: dict[str, Any]
    version: int | None
