"""Which strings are words of a language, or at least look like words."""

import gzip
import pkgutil
from functools import cache
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from app.text.folding import fold

_FILES = {
    "english": "en", "german": "de", "spanish": "es", "french": "fr", "portuguese": "pt",
    "italian": "it", "dutch": "nl", "russian": "ru", "arabic": "ar", "basque": "eu",
}  # fmt: skip
_USUAL_FROM = 10  # uses of three letters in a row, in the whole dictionary
_MOST_UNUSUAL = 1 / 3


def _triples(words: str) -> NDArray[np.uint16]:
    """Each three Latin letters in a row as one number. A word's edge counts as a letter."""
    letters = np.frombuffer(f" {words} ".encode("ascii", "ignore"), np.uint8).astype(np.uint16) % 32
    return np.asarray(letters[:-2] << 10 | letters[1:-1] << 5 | letters[2:], np.uint16)


class Dictionary(NamedTuple):
    hashes: NDArray[np.int64]  # sorted; a tenth of the size of a set of the words
    usual_triples: NDArray[np.bool_]

    def has(self, folded: str) -> bool:
        key = hash(folded)
        return bool(self.hashes.take(self.hashes.searchsorted(key), mode="clip") == key)

    def is_random(self, folded: str) -> bool:
        """Latin letters in an order that words, even foreign or mistyped ones, do not have."""
        if not (folded.isascii() and folded.isalpha()) or self.has(folded):
            return False
        return bool(1 - self.usual_triples[_triples(folded)].mean() > _MOST_UNUSUAL)


@cache
def _load(name: str) -> Dictionary:
    packed = pkgutil.get_data("spellchecker", f"resources/{name}.json.gz") or b""
    words = [w if w.isascii() else fold(w) for w in orjson.loads(gzip.decompress(packed))]
    usual = np.bincount(_triples(" ".join(words)), minlength=1 << 15) >= _USUAL_FROM
    hashes = np.sort(np.fromiter(map(hash, words), np.int64))
    return Dictionary(hashes, usual if usual.any() else _load("en").usual_triples)


def dictionary(language: str) -> Dictionary:
    """English stands in for a language that has none."""
    return _load(_FILES.get(language, "en"))
