"""What the keyword index holds for one link."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from app.precedence import giving_way
from app.text.analyser import Kind, analyse_chunk, chunk_texts
from app.text.exact import name_term

# A link's label is its short fields. A word there counts as often as its field weighs.
LABEL_WEIGHTS = {"code": 4, "title": 4, "tags": 3, "url": 2}

# A tsvector that cannot hold every position, or even every term, says so.
SOME_POSITIONS = "!some-positions:"  # followed by the term
NO_POSITIONS = "!no-positions"
NO_TERMS = "!no-terms"
_LAST_POSITION = 16_383
_POSITIONS_A_TERM = 255
_TERM_BYTES = 900_000
_CHUNKS_AT_ONCE = 2_000

Field = tuple[str, str]  # a field's name and text; each tag is a field of its own


class Document(NamedTuple):
    label: dict[str, int]
    notes: dict[str, int]
    label_length: int
    notes_length: int
    tsvector: str


def _quoted(text: str) -> str:
    """Escapes many terms at once. NUL, which no term can hold, marks where quotes go."""
    return text.replace("\\", "\\\\").replace("'", "''").replace("\0", "'")


def quote(term: str) -> str:
    """A term as a tsvector or tsquery literal."""
    return _quoted(f"\0{term}\0")


def _tsvector(sequence: list[str | None], terms: set[str]) -> str:
    if len(terms) > 500 and sum(len(term.encode()) + 8 for term in terms) > _TERM_BYTES:
        return f"{quote(NO_POSITIONS)} {quote(NO_TERMS)}"
    if len(sequence) > _LAST_POSITION:
        return " ".join(map(quote, [NO_POSITIONS, *terms]))
    placed = [f"\0{term}\0:{position}" for position, term in enumerate(sequence, 1) if term]
    unplaced = terms.difference(sequence)
    if len(sequence) > _POSITIONS_A_TERM:
        uses = Counter(filter(None, sequence))
        unplaced.update(SOME_POSITIONS + term for term in uses if uses[term] > _POSITIONS_A_TERM)
    return _quoted(" ".join(placed + [f"\0{term}\0" for term in unplaced]))


def analyse_link(fields: Sequence[Field], exact_terms: Iterable[str], language: str) -> Document:
    label = dict.fromkeys(exact_terms, 0)
    notes: dict[str, int] = {}
    label_length = notes_length = 0
    sequence: list[str | None] = []
    word = Kind.WORD  # looking up an enum's member is slow
    for name, text in fields:
        counts, weight = (notes, 1) if name == "notes" else (label, LABEL_WEIGHTS[name])
        is_url, before = name == "url", len(sequence)
        chunks = chunk_texts(text, is_url)
        for chunk in (
            chunks if len(chunks) < _CHUNKS_AT_ONCE else giving_way(chunks, _CHUNKS_AT_ONCE)
        ):
            for term, kind, _, _, _ in analyse_chunk(chunk, language, is_url):
                counts[term] = counts.get(term, 0) + weight
                if kind is word:
                    sequence.append(term)
        if name == "title" and (whole := name_term(text, language)):
            label[whole] = weight
        if counts is notes:
            notes_length += len(sequence) - before
        else:
            label_length += weight * (len(sequence) - before)
        sequence.append(None)  # a gap, so that no phrase spans two fields
    return Document(
        label, notes, label_length, notes_length, _tsvector(sequence, label.keys() | notes.keys())
    )
