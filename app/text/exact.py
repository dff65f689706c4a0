"""Terms that stand for a whole value. Each has a first sign that no word can start with."""

import hashlib
import re
import unicodedata
from urllib.parse import unquote

import regex

from app.text.analyser import words_of
from app.text.folding import fold
from app.text.stop_words import stop_words

TAG_MARK = "#"
DOMAIN_MARK = "/"
NAME_MARK = "^"
URL_MARK = "@"

_LONGEST_NAME = 4  # words

# A dot between digits stays, as v2.10.1 is not v21.0.1.
_SEPARATORS = regex.compile(r"(?!(?<=\d)\.\d)[^\p{L}\p{N}\p{M}\p{So}+#]")
_URL_START = re.compile(r"(?:[a-z]+://)?(?:www\.)?([^/?#]*)", re.IGNORECASE)


def code_term(code: str) -> str:
    """The same for every way to type a code: SPR-2026-DE, spr2026de, SPR_2026_DE."""
    return "=" + (_SEPARATORS.sub("", fold(code)) or code)[:255]


def url_term(url: str) -> str:
    """The same with or without a scheme, www, percent escapes or a last slash."""
    url = _URL_START.sub(lambda start: start[1].lower(), url, count=1)
    return URL_MARK + hashlib.blake2b(unquote(url).rstrip("/").encode(), digest_size=8).hexdigest()


def name_term(title: str, language: str) -> str | None:
    """For a short title with a stop word, which a query would else drop: "About us"."""
    chunks = title.lower().split(maxsplit=_LONGEST_NAME)
    if not 1 < len(chunks) <= _LONGEST_NAME or stop_words(language).isdisjoint(chunks):
        return None
    return NAME_MARK + " ".join(words_of(title, language))[:255]


def tag_term(tag: str) -> str:
    return TAG_MARK + unicodedata.normalize("NFC", tag.strip().lower())


def domain_term(domain: str) -> str:
    return DOMAIN_MARK + domain
