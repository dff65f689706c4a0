"""Parses what people type. Pure: no database and no model."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from app.text.analyser import Kind, Token, analyse, is_unspaced
from app.text.exact import name_term
from app.text.folding import stem
from app.text.stop_words import language_of, stop_words

# A quote opens only where a word could start, so the inch mark in 15" does not. A hyphen excludes
# only when a word follows at once, and not in a quantity such as -18 or -20%.
_OPERATOR = re.compile(
    r"""(?: (?<!\S)(?P<minus>-) | (?<![^\s(\[,;:\u3000-\u9fff，：]) )
        ["“„«](?P<phrase>[^"“”„«»]+)["”“»](?![^\W\u3000-\u9fff])
      | (?<!\S)-(?!\d\d?(?!\S)|\d+(?:[%°€$£]|[.,]\d+(?![.\d])|(?:C|F|dB)\b))
        (?P<word>[.#@]?[^\W_]\S*)
    """,
    re.VERBOSE,
)
_ADDRESS = re.compile(
    r"(?:https?://|(?=[\w-]+\.))([\w-]+(?:\.[\w-]+)*(?::\d+)?)(?:/([^?#]*))?(?:[?#].*)?",
    re.IGNORECASE,
)
_MOST_JOINED_WORDS = 4


class Query(NamedTuple):
    text: str  # what to look for: no quotation marks, and nothing that is excluded
    phrases: list[str]
    exclusions: list[str]
    unfinished: bool  # the last word may still be being typed


class Address(NamedTuple):
    """A query that reads as a URL, and so perhaps as a short link."""

    domain: str
    code: str


class Term(NamedTuple):
    """Something to look up: a word, or several words joined."""

    token: Token
    words: range  # which of the query's words it stands for
    pieces: tuple[Token, ...] = ()


def parse(text: str, *, operators: bool = True) -> Query:
    phrases: list[str] = []
    exclusions: list[str] = []

    def take(match: re.Match[str]) -> str:
        if match["word"] or match["minus"]:
            exclusions.append(match["word"] or match["phrase"])
            return ""
        phrases.append(match["phrase"])
        return match["phrase"]

    # Alone, "-x7Kp" can only be a code.
    is_lone = text.lstrip().startswith("-") and len(text.split()) == 1
    wanted = " ".join((_OPERATOR.sub(take, text) if operators and not is_lone else text).split())
    last = text.rsplit(maxsplit=1)[-1:]
    unfinished = text[-1:].isalnum() and wanted.endswith(last[0])
    return Query(wanted, phrases, exclusions, unfinished)


def address_in(text: str) -> Address | None:
    match = None if " " in text else _ADDRESS.fullmatch(text)
    if match is None:
        return None
    return Address(match[1].lower(), unquote(match[2] or "").strip("/"))


def written_in(words: list[Token], expected: str) -> str:
    return language_of((word.spelling for word in words), expected)


def _typed_apart(words: list[Token], text: str, language: str) -> Iterator[Term]:
    """Neighbours as one word: "web site" may be "website", and "spr 2026 de" a code."""
    stop = stop_words(written_in(words, language))
    for first in range(len(words)):
        for last in range(first + 1, min(first + _MOST_JOINED_WORDS, len(words))):
            run = words[first : last + 1]
            if is_unspaced(run[0].term) or is_unspaced(run[-1].term):
                break
            joined = "".join(word.spelling for word in run)
            is_prose = joined.isalpha() and (len(run) > 3 or any(w.spelling in stop for w in run))
            # Two numbers side by side are not one number.
            if not is_prose and not joined.isdigit() and " " in text[run[0].start : run[-1].end]:
                token = Token(
                    stem(joined, language), Kind.JOINED, run[0].start, run[-1].end, joined
                )
                yield Term(token, range(first, last + 1))


def terms_of(text: str, language: str) -> tuple[list[Token], list[Term]]:
    """The words of a query, and the terms to look up for them."""
    tokens = list(analyse(text, language))
    words = [token for token in tokens if token.kind is Kind.WORD]
    terms: list[Term] = []
    seen = 0  # a joined token or a piece follows the words that it belongs to
    for token in tokens:
        if token.kind is Kind.WORD:
            terms.append(Term(token, range(seen, seen := seen + 1)))
        elif token.kind is Kind.PIECE:
            terms[-1] = terms[-1]._replace(pieces=(*terms[-1].pieces, token))
        elif inside := range(
            bisect_left(words, token.start, hi=seen, key=lambda word: word.start),
            bisect_right(words, token.end, hi=seen, key=lambda word: word.end),
        ):
            terms.append(Term(token, inside))
    if name := name_term(text, language):
        terms.append(Term(Token(name, Kind.JOINED, 0, len(text), name), range(len(words))))
    return words, [*terms, *_typed_apart(words, text, language)]


def is_code(text: str) -> bool:
    """Digits with something else, and no space: a model number, a ticket, a version."""
    return any(map(str.isdigit, text)) and not text.isdigit() and " " not in text


def chunk_around(token: Token, text: str) -> str:
    """The token with all that is typed onto it."""
    end = text.find(" ", token.end)
    return text[text.rfind(" ", 0, token.start) + 1 : None if end < 0 else end]


def _is_named(word: Token, text: str) -> bool:
    """A stop word that is typed as a name or as part of one: "IT", "SD990IS", "vitamin a"."""
    typed = text[word.start : word.end]
    if len(typed) == 1 and word.end == len(text):
        return True
    is_acronym = typed.isupper() and not text.isupper() and typed != "I" and word.end > 1
    return is_acronym or is_code(chunk_around(word, text))


def content_words(words: list[Token], text: str, language: str) -> list[bool]:
    """Which words carry the query. Stop words do if they are all there is."""
    stop = stop_words(written_in(words, language))
    content = [word.spelling not in stop or _is_named(word, text) for word in words]
    return content if any(content) else [True] * len(words)
