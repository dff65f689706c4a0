"""Terms that stand for a whole value. Each has a first sign that no word can start with."""

import hashlib
import re
import unicodedata
from urllib.parse import unquote

import regex

from app.text.folding import fold

TAG_MARK = "#"
DOMAIN_MARK = "/"

_SEPARATORS = regex.compile(r"[^\p{L}\p{N}\p{M}\p{So}+#]+")
_URL_START = re.compile(r"(?:[a-z]+://)?(?:www\.)?([^/?#]*)", re.IGNORECASE)


def code_term(code: str) -> str:
    """The same for every way to type a code: SPR-2026-DE, spr2026de, SPR_2026_DE."""
    return "=" + (_SEPARATORS.sub("", fold(code)) or code)[:255]


def url_term(url: str) -> str:
    """The same with or without a scheme, www, percent escapes or a last slash."""
    url = _URL_START.sub(lambda start: start[1].lower(), url, count=1)
    return "@" + hashlib.blake2b(unquote(url).rstrip("/").encode(), digest_size=8).hexdigest()


def tag_term(tag: str) -> str:
    return TAG_MARK + unicodedata.normalize("NFC", tag.strip().lower())


def domain_term(domain: str) -> str:
    return DOMAIN_MARK + domain
