"""Corrects typing mistakes from an owner's own words."""

import string

from rapidfuzz.distance import OSA

from app.search.vocabulary import Vocabulary
from app.text.dictionary import dictionary
from app.text.folding import fold, stem

SHORTEST_CORRECTED = 5
_TWO_MISTAKES_FROM = 9
_LONGEST_CORRECTED = 30
_CANDIDATES = 8
_STEMS_COMPARED = 500

_ALPHABETS = string.ascii_lowercase, "абвгдежзийклмнопрстуфхцчшщъыьэюя", "αβγδεζηθικλμνξοπρστυφχψω"


def _one_mistake_away(word: str) -> set[str]:
    letters = next((a for a in _ALPHABETS if word[0] in a), word)
    found = set()
    for cut in range(len(word) + 1):
        left, right = word[:cut], word[cut:]
        found |= {left + right[1:], left + right[1:2] + right[:1] + right[2:]}
        found.update(left + letter + rest for letter in letters for rest in (right, right[1:]))
    return found


def _two_mistakes_away(word: str, vocabulary: Vocabulary) -> set[str]:
    """Stems with the word's first letters, or with the second of them doubled: "acomodate"."""
    starts = {word[:3], word[:2] + word[1]}
    return {
        term
        for start in starts
        for term in vocabulary.starting(start, _STEMS_COMPARED)
        if len(term) >= SHORTEST_CORRECTED and term.isalpha()
        if any(OSA.distance(term, word[: len(term) + more]) <= 2 for more in range(-2, 3))
    }


def correction(word: str, vocabulary: Vocabulary) -> str | None:
    """The owner's word that the unknown, folded `word` was most likely meant to be."""
    language = vocabulary.owner.language
    is_real_word = dictionary(language).has
    # A real word is no mistake: "sneakers" must not become "speakers".
    if not SHORTEST_CORRECTED <= len(word) <= _LONGEST_CORRECTED or is_real_word(word):
        return None
    # Probing the index for each neighbour costs the same however many words the owner has.
    neighbours = {neighbour: stem(neighbour, language) for neighbour in _one_mistake_away(word)}
    terms = vocabulary.most_used(set(neighbours.values()), _CANDIDATES)
    mistakes = 1
    if not terms and len(word) >= _TWO_MISTAKES_FROM:
        mistakes = 2
        terms = vocabulary.most_used(_two_mistakes_away(word, vocabulary), _CANDIDATES)
    spellings = vocabulary.spellings(terms)
    options = []
    for rank, term in enumerate(terms):
        inflected = [n for n, its in neighbours.items() if its == term and is_real_word(n)]
        for is_unseen, words in enumerate((spellings[term], inflected)):
            options += [(OSA.distance(word, fold(w)), rank, is_unseen, w.lower()) for w in words]
    if not options:
        return None
    distance, _, _, best = min(options)
    # Among many short random ids, one is always a letter away.
    is_an_id = len(best) <= SHORTEST_CORRECTED and dictionary(language).is_random(best)
    return best if distance <= mistakes and not is_an_id else None
