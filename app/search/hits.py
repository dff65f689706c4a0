"""Dresses ranked links as hits: best passages, highlights and explanations."""

import string
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.links.row import LinkRow
from app.search.answer import Hit, Spans
from app.search.request import Page
from app.text.analyser import analyse_chunk, chunks_of
from app.text.passages import Span, split_notes

Similarities = NDArray[np.float32]  # of one link's passages
# Lower case without punctuation, and with a percent sign for each byte that is not ASCII.
_BARE = bytes(range(128)).lower() + b"%" * 128, string.punctuation.replace("%", "").encode()
_NEVER_PLAIN = b"%", b"xn"  # what is encoded or foreign can fold to any word


def _bare(text: str) -> bytes:
    return text.encode(errors="replace").translate(*_BARE)


@dataclass
class Highlighter:
    """Finds terms in texts. A quick look for how they start spares analysing most words."""

    terms: Collection[str]
    language: str

    def __post_init__(self) -> None:
        # The English stemmer changes no more than the end of a word.
        bare = (_bare(term) for term in self.terms if term.isascii())
        self._starts = {term[: max(1, len(term) - 2)] for term in bare if term}.union(_NEVER_PLAIN)

    def _may_hold(self, text: str) -> bool:
        return self.language != "english" or any(map(_bare(text).__contains__, self._starts))

    def _likely_chunks(self, text: str, is_url: bool) -> Iterable[tuple[str, int]]:
        if self.language != "english":
            return chunks_of(text, is_url)
        if is_url:
            return (each for each in chunks_of(text, True) if self._may_hold(each[0]))
        bare, words = _bare(text), text.split(" ")
        offsets = [0, *accumulate(map(len, words))]
        # Each cut at a start lies as many words further on as there were spaces before it.
        places = {
            place
            for start in filter(bare.__contains__, self._starts)
            for place in accumulate(part.count(b" ") for part in bare.split(start)[:-1])
        }
        return (
            (chunk, offsets[place] + place + offset)
            for place in sorted(places)
            for chunk, offset in chunks_of(words[place])
        )

    def find(self, text: str, is_url: bool = False) -> list[tuple[int, int, str]]:
        terms, language = self.terms, self.language
        return [
            (offset + start, offset + end, term)
            for chunk, offset in (self._likely_chunks(text, is_url) if terms and text else ())
            for term, _, start, end, _ in analyse_chunk(chunk, language, is_url)
            if term in terms
        ]

    def terms_in(self, texts: Sequence[str]) -> list[set[str]]:
        """Long notes repeat most of their words, so each is analysed once."""
        chunks = [set(text.split()) if self.terms else set() for text in texts]
        found = {
            chunk: terms
            for chunk in filter(self._may_hold, set().union(*chunks))
            if (
                terms := {
                    t.term for t in analyse_chunk(chunk, self.language) if t.term in self.terms
                }
            )
        }
        return [set().union(*(found[chunk] for chunk in found.keys() & each)) for each in chunks]

    def spans(self, text: str, is_url: bool = False) -> Spans:
        merged: Spans = []
        if not self._may_hold(text):
            return merged
        for start, end, _ in sorted(self.find(text, is_url)):
            if merged and start <= merged[-1][1]:
                merged[-1] = merged[-1][0], max(end, merged[-1][1])
            else:
                merged.append((start, end))
        return merged

    def passage(self, notes: str, span: Span) -> dict[str, Any]:
        text = notes[span[0] : span[1]]
        return {"text": text, "start": span[0], "end": span[1], "highlights": self.spans(text)}


def best_passages(
    notes: str, highlighter: Highlighter, similarities: Similarities | None
) -> list[Span]:
    """Best first, by meaning and by the query's words; a word that few passages hold says most."""
    spans = split_notes(notes) if notes.strip() else []
    if len(spans) < 2:
        return spans
    held = highlighter.terms_in([notes[start:end] for start, end in spans])
    rarity = {
        term: np.log1p(len(spans) / sum(term in terms for terms in held))
        for term in set().union(*held)
    }
    scores = np.array([sum(rarity[term] for term in terms) for terms in held]) / (
        sum(rarity.values()) or 1
    )
    if similarities is not None and len(similarities) == len(spans):
        scores = 0.3 * scores + similarities
    return [spans[number] for number in np.argsort(-scores, kind="stable")]


@dataclass
class HitMaker:
    page: Page
    highlighter: Highlighter
    similarities: Mapping[int, Similarities]  # for links with several passages

    def passages(self, row: LinkRow) -> list[Span]:
        return best_passages(row.notes, self.highlighter, self.similarities.get(row.id))

    def hit(self, row: LinkRow, score: float, explanation: dict[str, Any] | None = None) -> Hit:
        wanted, spans = self.page.fields, self.highlighter.spans
        values = row._asdict()
        if self.page.shows_passages():
            best = self.passages(row)[: max(self.page.passages, 1)]
            passages = [self.highlighter.passage(row.notes, span) for span in best]
            values["passages"] = passages[: self.page.passages]
            values["highlights"] = {
                "code": spans(row.code) and spans(row.searched_code()),
                "title": spans(row.title),
                "url": spans(row.url, True),
                "notes": sorted(
                    (p["start"] + a, p["start"] + b) for p in passages for a, b in p["highlights"]
                ),
                "tags": [spans(tag) for tag in row.tags],
            }
        if wanted is not None:
            values = {name: values[name] for name in ("code", *wanted)}
        values["score"] = score
        if explanation:
            values["explain"] = explanation
        return Hit.model_validate(values)
