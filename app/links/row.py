"""A link as it is stored, and the texts that the two legs make of it."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from app.database.connection import id_array, owner_sql
from app.keywords.document import Document, Field, analyse_link
from app.links.model import DERIVED_CODE_LENGTH, Link, derive_code
from app.text import exact
from app.text.analyser import Kind, analyse
from app.text.passages import split_notes

Key = tuple[str, str]  # domain, code

# Each passage of long notes starts with the title and tags, cut to leave room for it.
_LONGEST_HEADING = 300


class LinkRow(NamedTuple):
    id: int
    code: str
    domain: str
    url: str
    title: str
    notes: str
    tags: list[str]
    created_at: datetime
    metadata: dict[str, Any]
    version: int | None

    @property
    def key(self) -> Key:
        return self.domain, self.code

    def public(self) -> Link:
        return Link.model_construct(**{name: getattr(self, name) for name in PUBLIC_FIELDS})

    def searched_code(self) -> str:
        """A code that was derived from the URL is a hash, and holds no words."""
        is_derived = len(self.code) == DERIVED_CODE_LENGTH and self.code == derive_code(self.url)
        return "" if is_derived else self.code

    def fields(self) -> list[Field]:
        tags = [("tags", tag) for tag in self.tags]
        code = self.searched_code()
        return [
            ("code", code),
            ("title", self.title),
            *tags,
            ("url", self.url),
            ("notes", self.notes),
        ]

    def document(self, language: str) -> Document:
        whole_values = [
            exact.code_term(self.code),
            exact.url_term(self.url),
            exact.domain_term(self.domain),
        ]
        return analyse_link(
            self.fields(), [*whole_values, *map(exact.tag_term, self.tags)], language
        )

    def _heading(self) -> str:
        title = self.title.strip()
        if not title and not self.notes.strip():
            tokens = [
                *analyse(self.url, "none", is_url=True),
                *analyse(self.searched_code(), "none"),
            ]
            words = (token.spelling for token in tokens if token.kind is Kind.WORD)
            title = " ".join(dict.fromkeys(w for w in words if len(w) > 1 and w.isalpha()))
        return _sentences(title, ", ".join(self.tags))

    def passage_texts(self) -> list[str]:
        """What is embedded. A link with no words has nothing."""
        heading, spans = self._heading(), split_notes(self.notes)
        if len(spans) > 1:
            heading = heading[:_LONGEST_HEADING]
        texts = [_sentences(heading, self.notes[start:end].strip()) for start, end in spans]
        return texts if any(texts) else []

    def text_hash(self) -> int:
        """Changes when the vectors must. Zero for a link that gets none."""
        heading = self._heading()
        if not heading and not self.notes.strip():
            return 0
        digest = hashlib.blake2b(f"{heading}\0{self.notes}".encode(), digest_size=8).digest()
        return int.from_bytes(digest, signed=True)


COLUMNS = ", ".join(LinkRow._fields)
PUBLIC_FIELDS = tuple(Link.model_fields)


def analysis_columns(document: Document) -> tuple[int, int, str]:
    """The links table's label_length, notes_length and words."""
    return document.label_length, document.notes_length, document.tsvector


def links_sql(owner_id: int, link_ids: Iterable[int] | str) -> str:
    """The condition that picks these rows of the links table, or those in a placeholder.

    The planner takes every owner for a small one, and for many ids would read all its links. The
    subquery hides how many they are.
    """
    ids = link_ids if isinstance(link_ids, str) else id_array(link_ids)
    return f"{owner_sql(owner_id)} AND id = ANY((SELECT {ids}::integer[])::integer[])"


def _sentences(first: str, second: str) -> str:
    if not first or not second:
        return first or second
    return f"{first} {second}" if first[-1] in ".!?。" else f"{first}. {second}"
