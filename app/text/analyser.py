"""The one analyser, for links and queries alike: text in, tokens with offsets out."""

import re
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

import regex

from app.text.folding import fold, stem


class Kind(IntEnum):
    WORD = 0  # has a position, and counts towards a field's length
    JOINED = 1  # several words as one: "WH-1000XM5" gives "wh1000xm5"
    PIECE = 2  # part of a word: "parseIsoWeek" gives "~iso"


class Token(NamedTuple):
    term: str
    kind: Kind
    start: int
    end: int
    spelling: str  # folded, but not stemmed


# Pieces have their own terms, so that "-java" does not exclude "JavaScript".
PIECE_MARK = "~"
MOST_JOINED = 8

_UNSPACED = (
    r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰﾞﾟ]"
    r"&&[\p{L}\p{M}]]"
)
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}]"
_INSIDE = rf"[{_LETTER}\p{{M}}\u00ad\u200c\u200d]"
# Dots between digits stay, as v2.10.1 is not v21.0.1; so do the signs of C++, C# and A+.
_RUN = (
    rf"{_LETTER}{_INSIDE}*+(?:(?<=\d)\.(?=\d){_INSIDE}++)*+"
    rf"(?:(?<=\p{{L}})\+\+(?!\p{{L}})|(?<=(?<!{_INSIDE})\p{{L}})[#+♯](?!{_INSIDE}))?"
)
_POSSESSIVE = rf"['’][sS](?!{_INSIDE})"
_CONNECTOR = r"(?:[\p{Pd}\p{Pc}./:'’&−·]{1,2}|(?<=\d),(?=\d{3}\b)|(?<=\+\+))"
_COMPOUND = regex.compile(
    rf"(?V1)(?P<run>{_RUN})(?:(?!{_POSSESSIVE}){_CONNECTOR}(?P<run>{_RUN}))*+(?:{_POSSESSIVE})?"
    rf"|(?P<unspaced>{_UNSPACED}[{_UNSPACED}\p{{M}}]*+)"
    r"|(?P<emoji>\p{Emoji_Presentation})"
)
_LETTERS_OR_DIGITS = regex.compile(r"\d[\d.]*|\D+")
_HUMPS = regex.compile(r"\p{Lu}?\p{Ll}{2,}|\p{Lu}{2,}(?!\p{Ll})")
_GRAPHEME = regex.compile(r"\X")
_IS_UNSPACED = regex.compile(rf"(?V1){_UNSPACED}")
_CHUNK = re.compile(r"\S+")
_URL = re.compile(
    r"(?:[a-z]+://)?(?:[^/?#@]*@)?(?:www\d?\.)?"
    r"([^/?#]*?)(?:\.[a-z]+)?(?::\d+)?(?=[/?#]|$)",
    re.IGNORECASE,
)
_URL_PART = re.compile(r"[^/?#&=;,]+")
_STARTS_AS_URL = ("http://", "https://", "www.")
_LONGEST_CACHED = 80


def is_unspaced(text: str) -> bool:
    return _IS_UNSPACED.match(text) is not None


def _unspaced_tokens(text: str, offset: int) -> Iterator[Token]:
    """Without spaces there are no words to find, so characters and their pairs stand in."""
    letters = [(fold(m[0]), offset + m.start(), offset + m.end()) for m in _GRAPHEME.finditer(text)]
    for letter, start, end in letters:
        yield Token(stem(letter, "none"), Kind.WORD, start, end, letter)
    for (first, start, _), (second, _, end) in pairwise(letters):
        yield Token(stem(first + second, "none"), Kind.JOINED, start, end, first + second)


def _token(text: str, kind: Kind, start: int, end: int, language: str) -> Token:
    spelling = fold(text).replace("♯", "#")
    term = stem(spelling, language)
    return Token(PIECE_MARK + term if kind is Kind.PIECE else term, kind, start, end, spelling)


def _plain_word(text: str, offset: int, language: str) -> Token | None:
    """Most words need no splitting and no folding."""
    if text.isascii() and text.isalpha() and (text.islower() or text.istitle() or text.isupper()):
        spelling = text.lower()
        return Token(stem(spelling, language), Kind.WORD, offset, offset + len(text), spelling)
    return None


def _run_tokens(run: str, offset: int, language: str) -> Iterator[Token]:
    if word := _plain_word(run, offset, language):
        yield word
        return
    parts = list(_LETTERS_OR_DIGITS.finditer(run))
    if len(parts) > MOST_JOINED:  # a hash or a random id, whose parts mean nothing
        yield _token(run, Kind.WORD, offset, offset + len(run), language)
        return
    for part in parts:
        start = offset + part.start()
        yield _token(part[0], Kind.WORD, start, offset + part.end(), language)
        humps = [] if part[0].isdigit() else list(_HUMPS.finditer(part[0]))
        # One hump is a piece only where something is left over, as in iPhone or Notepad++.
        if 1 < len(humps) <= MOST_JOINED or (
            len(humps) == 1 and 2 < len(humps[0][0]) < len(part[0])
        ):
            for hump in humps:
                yield _token(
                    hump[0], Kind.PIECE, start + hump.start(), start + hump.end(), language
                )
    if len(parts) > 1:
        yield _token(run, Kind.JOINED, offset, offset + len(run), language)


def _compound_tokens(match: regex.Match[str], language: str, in_url: bool) -> Iterator[Token]:
    runs, spans = match.captures("run"), match.spans("run")
    for run, (start, end) in zip(runs, spans, strict=True):
        yield from _run_tokens(run, start, language)
        if (
            not in_url
            and start
            and match.string[start - 1] == "."
            and run.isalpha()
            and len(run) < 5
        ):
            yield _token("." + run, Kind.JOINED, start - 1, end, language)  # .NET is no fishing net
    joined = "".join(runs)
    is_slug = in_url and len(runs) > 2 and joined.isalpha()
    if 1 < len(runs) <= MOST_JOINED and not is_slug:
        yield _token(joined, Kind.JOINED, spans[0][0], spans[-1][1], language)


def is_encoded(url_part: str) -> bool:
    return "%" in url_part or "+" in url_part or url_part.startswith("xn--")


def _decoded(url_part: str) -> str:
    if url_part.startswith("xn--"):
        with suppress(UnicodeError):
            return url_part.encode().decode("idna")
    return unquote(url_part).replace("%", " ")


def _analyse_chunk(chunk: str, language: str, in_url: bool) -> tuple[Token, ...]:
    if word := _plain_word(chunk if in_url else chunk.rstrip(",:;)"), 0, language):
        return (word,)
    if in_url and is_encoded(chunk):
        # Offsets in the decoded text mean nothing in the URL, so each token spans the chunk.
        decoded = _analyse_chunk(_decoded(chunk), language, False)
        return tuple(token._replace(start=0, end=len(chunk)) for token in decoded if token.term)
    if not in_url and chunk.startswith(_STARTS_AS_URL):
        return tuple(_shifted(_url_chunks(chunk), language, in_url=True))
    tokens: list[Token] = []
    for match in _COMPOUND.finditer(chunk):
        if match["unspaced"]:
            tokens += _unspaced_tokens(match[0], match.start())
        elif match["emoji"]:
            tokens.append(Token(match[0], Kind.WORD, match.start(), match.end(), match[0]))
        else:
            tokens += _compound_tokens(match, language, in_url)
    return tuple(token for token in tokens if token.term)


_cached_chunk = lru_cache(maxsize=1 << 16)(_analyse_chunk)


def analyse_chunk(chunk: str, language: str, in_url: bool = False) -> tuple[Token, ...]:
    """The tokens of text that holds no space. Chunks repeat a lot, so short ones are cached."""
    analyser = _cached_chunk if len(chunk) <= _LONGEST_CACHED else _analyse_chunk
    return analyser(chunk, language, in_url)


def _url_chunks(url: str) -> Iterator[tuple[str, int]]:
    """The host without www and its last label, then each piece of path, query and fragment."""
    head = _URL.match(url)
    assert head is not None  # every part of the pattern may be empty
    start = head.start(1)
    for label in head[1].split("."):
        yield label, start
        start += len(label) + 1
    for part in _URL_PART.finditer(url, head.end()):
        yield part[0], part.start()


def _shifted(chunks: Iterator[tuple[str, int]], language: str, in_url: bool) -> Iterator[Token]:
    for chunk, offset in chunks:
        for term, kind, start, end, spelling in analyse_chunk(chunk, language, in_url):
            yield Token(term, kind, offset + start, offset + end, spelling)


def chunks_of(text: str, is_url: bool = False) -> Iterator[tuple[str, int]]:
    return _url_chunks(text) if is_url else ((m[0], m.start()) for m in _CHUNK.finditer(text))


def chunk_texts(text: str, is_url: bool = False) -> list[str]:
    """The chunks without their offsets, which is quicker."""
    return [chunk for chunk, _ in _url_chunks(text)] if is_url else text.split()


def analyse(text: str, language: str, is_url: bool = False) -> Iterator[Token]:
    return _shifted(chunks_of(text, is_url), language, is_url)


def words_of(text: str, language: str, is_url: bool = False) -> list[str]:
    """The terms that have positions, in order: what a phrase is made of."""
    return [token.term for token in analyse(text, language, is_url) if token.kind is Kind.WORD]
