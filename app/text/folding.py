"""Reduces the ways to write one word to a single term."""

import threading
import unicodedata

import regex
import Stemmer
from anyascii import anyascii

DEFAULT_LANGUAGE = "english"
LANGUAGES = (*sorted(a for a in Stemmer.algorithms() if "porter" not in a), "none")
LONGEST_TERM = 64

# Marks that typists leave out. In other scripts a mark makes another letter, and stays.
_OPTIONAL_MARKS = regex.compile(
    r"(?<=[\p{Latin}\p{Greek}\p{Arabic}\p{Hebrew}е])\p{Mn}+|[\p{Cf}\u0640\ufe0e\ufe0f]"
)
_LATIN_EXTRA = regex.compile(r"(?V1)[[\p{Latin}\p{Nd}]--\p{ASCII}]")
_LATIN = regex.compile(r"\p{Latin}")
_OTHER_LETTER = regex.compile(r"[^\P{L}\p{Latin}]")
_CYRILLIC = regex.compile(r"\p{Cyrillic}")


class _Stemmers(threading.local):
    """A stemmer keeps state, so each thread has its own."""

    def __init__(self) -> None:
        self.by_language: dict[str, Stemmer.Stemmer] = {}


_stemmers = _Stemmers()


def fold(text: str) -> str:
    """Drops case, accents and compatibility forms: "Łódź" becomes "lodz"."""
    if text.isascii():
        return text.lower()
    text = _OPTIONAL_MARKS.sub("", unicodedata.normalize("NFKD", text).casefold())
    text = _LATIN_EXTRA.sub(lambda letter: anyascii(letter[0]).lower(), text)
    return unicodedata.normalize("NFC", text)


def is_mostly_latin(text: str) -> bool:
    return text.isascii() or len(_LATIN.findall(text)) >= len(_OTHER_LETTER.findall(text))


def stem(folded: str, language: str) -> str:
    folded = folded[:LONGEST_TERM]
    if language == "none" or not folded.isalpha():
        return folded
    # A stemmer leaves other scripts alone, so Cyrillic can have its own at no cost.
    if language != "serbian" and _CYRILLIC.match(folded):
        language = "russian"
    stemmers = _stemmers.by_language
    if language not in stemmers:
        stemmers[language] = Stemmer.Stemmer(language, 0)
    return str(stemmers[language].stemWord(folded)) or folded
