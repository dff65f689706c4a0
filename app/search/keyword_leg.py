"""The keyword leg: finds the query's words among the owner's, and ranks links by BM25."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Prefix

from app.keywords import bm25
from app.keywords.bm25 import LinkIds, Matches, Statistics
from app.search import spelling
from app.search.evidence import Column, Reading
from app.search.exact_match import exact_terms
from app.search.query import Query, Term, chunk_around, content_words, is_code, terms_of, written_in
from app.search.vocabulary import Vocabulary
from app.text.analyser import PIECE_MARK, Kind, Token, is_unspaced
from app.text.dictionary import dictionary
from app.text.exact import NAME_MARK, code_term
from app.text.folding import is_mostly_latin

_PIECE_WEIGHT = 0.5
_COMPLETION_WEIGHT = 0.7
_CODE_WEIGHT = 2  # a whole code says more than its parts, which other codes share
_TYPED_APART_WEIGHT = 0.5  # that neighbours are one word is only a guess
_UP_TO_FIRST_NUMBER = re.compile(r"\D*\d*")
_SHORTEST_CODE_FAMILY = 4
# A model knows BRCA1 and 1990s, but not KX-9341 or mark9x2x.
_IS_SERIAL = re.compile(r"(?=.{6})(?:(?:\D*\d){3}|\D*\d\D+\d)")
_MOST_UNKNOWN_CODES = 3
_SHORTEST_PREFIX = 3
_MOST_COMPLETIONS = 12
_MOST_CORRECTIONS = 4
_LONGEST_ACRONYM = 4
_UNFAMILIAR = 0.3  # could be a name or a foreign word, or could be nonsense


class _Found(NamedTuple):
    matches: Matches
    words: range
    portion: float  # of those words that a match accounts for


class KeywordLeg:
    def __init__(self, vocabulary: Vocabulary, query: Query, *, correct: bool) -> None:
        self._vocabulary = vocabulary
        owner = vocabulary.owner
        self._statistics = Statistics(owner.links, owner.label_length, owner.notes_length)
        self.text = query.text
        self._read_terms()
        self._completed, self._completions = self._complete() if query.unfinished else (None, [])
        self.corrections: dict[str, str] = {}
        # What names a link is never a mistake, and nor is another language.
        if (
            correct
            and not self._is_foreign
            and not any(map(vocabulary.has, exact_terms(self.text)))
        ):
            self.corrections = dict(self._corrections(query))
        if self.corrections:
            self.text = self.corrected(self.text)
            self._read_terms()
        self.highlighted: set[str] = set()
        self._found: list[_Found] = []
        self._score()
        self._score_related_codes()
        self._weights = self._word_weights()

    def _read_terms(self) -> None:
        language = self._vocabulary.owner.language
        self.words, terms = terms_of(self.text, language)
        self._is_foreign = written_in(self.words, language) != language
        self._content = content_words(self.words, self.text, language)
        self._terms = [t for t in terms if t.token.kind is Kind.JOINED or self._content[t.words[0]]]
        words = [term.token.term for term in self._terms if term.token.kind is Kind.WORD]
        pieces = [PIECE_MARK + word for word in words]
        self._codes = [term for term in self._terms if self._boost(term.token) == _CODE_WEIGHT]
        whole = [*exact_terms(self.text), *(code_term(code.token.term) for code in self._codes)]
        self._vocabulary.load([*(term.token.term for term in self._terms), *pieces, *whole])

    def _unknown(self) -> list[Term]:
        """The words that no link holds, alone or joined to a neighbour."""
        known = [term for term in self._terms if self._vocabulary.has(term.token.term)]
        covered = {word for term in known for word in term.words}
        return [t for t in self._terms if t.token.kind is Kind.WORD and t.words[0] not in covered]

    def _complete(self) -> tuple[str | None, list[str]]:
        """Takes an unknown last word, or last code, as the start of longer ones."""
        start = self.text.rfind(" ") + 1
        lasts = [
            t.token for t in self._terms if t.token.end == len(self.text) and t.token.start >= start
        ]
        for token in sorted(lasts, key=lambda token: token.start):
            if self._vocabulary.has(token.term) or is_unspaced(token.term):
                break
            if len(token.spelling) >= _SHORTEST_PREFIX and (
                completions := self._vocabulary.completions(token.spelling, _MOST_COMPLETIONS)
            ):
                return token.term, completions
        return None, []

    def _is_plain_word(self, token: Token) -> bool:
        """Not part of a code, an identifier or an address."""
        chunk = chunk_around(token, self.text).removesuffix("'s")
        rest = chunk.replace(self._typed(token), "", 1)
        return token.spelling.isalpha() and not any(map(str.isalnum, rest))

    def _typed(self, token: Token) -> str:
        return self.text[token.start : token.end]

    def _corrections(self, query: Query) -> Iterator[tuple[str, str]]:
        text = self.text
        for token, _, pieces in self._unknown()[:_MOST_CORRECTIONS]:
            typed = self._typed(token)
            if token.term == self._completed or pieces or not self._is_plain_word(token):
                continue
            is_acronym = typed.isupper() and " " in text and not text.isupper()
            if is_acronym or any(typed in phrase for phrase in query.phrases):
                continue
            if better := spelling.correction(token.spelling, self._vocabulary):
                yield typed, better

    def corrected(self, text: str) -> str:
        mistakes = "|".join(map(re.escape, self.corrections))
        return re.sub(rf"(?<![\w-])(?:{mistakes})(?![\w-])", lambda m: self.corrections[m[0]], text)

    def _add(self, forms: dict[str, float], words: range, portion: float, boost: float) -> None:
        entries = {term: self._vocabulary.entries(term) for term in forms}
        if held := [
            (entries[term], weight) for term, weight in forms.items() if len(entries[term])
        ]:
            self.highlighted.update(forms)
            matches = bm25.score_word(held, self._statistics, boost)
            self._found.append(_Found(matches, words, portion))

    def _boost(self, token: Token) -> float:
        if token.kind is Kind.WORD or token.term.startswith(NAME_MARK):
            return 1
        typed = self._typed(token)
        return _CODE_WEIGHT if is_code(typed) else _TYPED_APART_WEIGHT if " " in typed else 1

    def _score(self) -> None:
        seen = set()
        for token, words, pieces in self._terms:
            if token.term in seen:  # a repeated word counts once
                if token.kind is Kind.WORD:
                    self._content[words[0]] = False
                continue
            seen.add(token.term)
            forms = {token.term: 1.0}
            if token.kind is Kind.WORD:
                forms[PIECE_MARK + token.term] = _PIECE_WEIGHT
            if token.term == self._completed:
                forms = dict.fromkeys(self._completions, _COMPLETION_WEIGHT) | forms
            self._add(forms, words, 1, self._boost(token))
            # "parseIsoWeek" is three words only if no link has it as one.
            if len(pieces) > 1 and not self._vocabulary.has(token.term):
                for piece in pieces:
                    forms = {piece.term.removeprefix(PIECE_MARK): 1.0, piece.term: 1.0}
                    self._vocabulary.load(forms)
                    self._add(forms, words, 1 / len(pieces), 1)

    def _score_related_codes(self) -> None:
        """A code that no link holds finds those that start alike: ABS60BK finds ABS60."""
        unknown = {
            token.term: words
            for token, words, _ in self._codes
            if token.term != self._completed and not self._vocabulary.has(token.term)
        }
        for code in sorted(unknown, key=len, reverse=True)[:_MOST_UNKNOWN_CODES]:
            family = _UP_TO_FIRST_NUMBER.findall(code)[0]
            shared = max(_SHORTEST_CODE_FAMILY, len(family), len(code) // 2)
            if shared <= len(code):
                forms = {
                    term: (Prefix.similarity(term, code) / len(code)) ** 2
                    for term in self._vocabulary.neighbours(code, shared)
                }
                self._vocabulary.load(forms)
                self._add(forms, unknown[code], 0, _CODE_WEIGHT)

    def _word_weights(self) -> Column:
        """Each word's share of the query: the rarer, the larger."""
        holders = [0] * len(self.words)
        for found in self._found:
            for word in found.words:
                holders[word] = max(holders[word], len(found.matches.links))
        weights = (
            np.array([bm25.idf(max(n, 1), self._statistics.links) for n in holders]) * self._content
        )
        return np.asarray(weights / (weights.sum() or 1))

    def best(self, depth: int) -> dict[int, float]:
        """Links and their scores, best first."""
        best = bm25.best_links(
            [found.matches for found in self._found], depth, self._vocabulary.scope
        )
        return dict(zip(best.links.tolist(), best.scores.tolist(), strict=True))

    def _held(self, links: LinkIds) -> tuple[Column, Column]:
        """Each link's score; and for each word and link, how much of the word it holds: 0 to 1."""
        totals = np.zeros(len(links))
        held = np.zeros((len(self.words), len(links)))
        for matches, words, portion in self._found:
            places = matches.links.searchsorted(links)
            is_there = matches.links.take(places, mode="clip") == links
            totals += matches.scores.take(places, mode="clip") * is_there
            held[words.start : words.stop] += is_there * portion
        return totals, np.minimum(held, 1)

    def weigh(self, links: LinkIds) -> tuple[Column, Column]:
        """Each link's score, and how much of the query's weight its words account for."""
        scores, held = self._held(links)
        return scores, (self._weights @ held).round(6)

    def matched_words(self, link_id: int) -> tuple[list[str], float]:
        """The query's words that a link holds, and their share of its weight."""
        shares = self._held(np.array([link_id], np.int32))[1][:, 0] * self._weights
        words = [word.spelling for word, share in zip(self.words, shares, strict=True) if share]
        return words, round(float(shares.sum()), 6)

    def _may_be_an_acronym(self, word: Token) -> bool:
        """No dictionary can tell "GDPR" or "2fa" from random keys, but the model can."""
        return len(chunk_around(word, self.text)) <= _LONGEST_ACRONYM

    def _nonsense(self, word: Token, is_held: bool, in_unknown_code: bool) -> float:
        if in_unknown_code and len(word.spelling) < _SHORTEST_PREFIX:
            return _UNFAMILIAR if self._may_be_an_acronym(word) else 1
        if is_held or self._is_foreign or not word.spelling.isascii():
            return 0
        known = dictionary(self._vocabulary.owner.language)
        if known.has(word.spelling):
            return 0
        looks_random = any(map(str.isdigit, word.spelling)) or known.is_random(word.spelling)
        return 1 if looks_random and not self._may_be_an_acronym(word) else _UNFAMILIAR

    def reading(self) -> Reading:
        held = {word for found in self._found if found.portion for word in found.words}
        whole = {word for found in self._found if len(found.words) > 1 for word in found.words}
        in_unknown_code = {word for code in self._codes for word in code.words} - whole
        nonsense = [
            self._nonsense(word, number in held, number in in_unknown_code)
            for number, word in enumerate(self.words)
            if self._content[number]
        ]
        return Reading(
            words=len(nonsense),
            nonsense=sum(nonsense) / (len(nonsense) or 1),
            has_code=any(
                _IS_SERIAL.match(token.term) or self._vocabulary.has(code_term(token.term))
                for token, _, _ in self._codes
            ),
            illegible=not is_mostly_latin(self.text),
        )
