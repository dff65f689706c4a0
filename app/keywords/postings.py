"""Postings: for each owner, term and range of link ids, one packed block of entries."""

import struct
from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np
from numpy.typing import NDArray

from app.database.connection import Connection, copy_rows, owner_sql
from app.keywords.document import NO_TERMS, Document

BLOCK_LINKS = 4096

# An entry carries its link's lengths, so that scoring reads nothing else.
ENTRY = np.dtype(
    [
        ("link", "<i4"),
        ("label", "u1"),
        ("notes", "u1"),
        ("label_length", "<u2"),
        ("notes_length", "<u2"),
    ]
)
_pack = struct.Struct("<iBBHH").pack

Entries = NDArray[np.void]  # of ENTRY, sorted by link
NO_ENTRIES: Entries = np.empty(0, ENTRY)
_BlockKey = tuple[int, int]  # owner id, block number
_Row = tuple[int, int, str, bytes]

_COLUMNS = {"owner_id": "int8", "block": "int4", "term": "text", "entries": "bytea"}
_UPSERT = """
    INSERT INTO snip.postings AS old (owner_id, block, term, entries)
    SELECT * FROM unnest(%b::bigint[], %b::integer[], %b::text[], %b::bytea[])
    ON CONFLICT (owner_id, term, block) DO UPDATE SET entries = {}
"""


def read_postings(conn: Connection, owner_id: int, terms: Collection[str]) -> dict[str, Entries]:
    """The entries of those terms that the owner has."""
    if not terms:
        return {}
    blocks = defaultdict(list)
    for term, entries in conn.execute(
        f"SELECT term, entries FROM snip.postings WHERE {owner_sql(owner_id)}"
        " AND term = ANY(%s) ORDER BY term, block",
        [list(terms)],
        binary=True,
    ).fetchall():
        blocks[term].append(entries)
    return {term: np.frombuffer(b"".join(parts), ENTRY) for term, parts in blocks.items()}


def terms_starting(conn: Connection, owner_id: int, prefix: str, limit: int) -> dict[str, int]:
    """The owner's most used terms with this prefix, and how many links hold each."""
    rows = conn.execute(
        f"SELECT term, sum(length(entries)) / {ENTRY.itemsize} FROM snip.postings"
        f" WHERE {owner_sql(owner_id)} AND term >= %s AND term < %s"
        " GROUP BY term ORDER BY 2 DESC, 1 LIMIT %s",
        [prefix, prefix + "\U0010ffff", limit],
    )
    return dict(rows.fetchall())


def encode_entries(link_id: int, document: Document) -> Iterable[tuple[str, bytes]]:
    label, notes = document.label, document.notes
    label_length, notes_length = (
        min(document.label_length, 0xFFFF),
        min(document.notes_length, 0xFFFF),
    )
    if max(label.values(), default=0) > 0xFF or max(notes.values(), default=0) > 0xFF:
        # By then BM25 has long since saturated.
        label, notes = ({t: min(n, 0xFF) for t, n in field.items()} for field in (label, notes))
    in_label, in_notes = label.get, notes.get
    return [
        (term, _pack(link_id, in_label(term, 0), in_notes(term, 0), label_length, notes_length))
        for term in label | notes
    ]


class PostingChanges:
    """Collects one transaction's changes, and then writes each block once."""

    def __init__(self) -> None:
        self._added: dict[_BlockKey, dict[str, bytes]] = defaultdict(dict)
        self._removed: dict[_BlockKey, list[int]] = defaultdict(list)
        self._old_terms: dict[_BlockKey, set[str]] = defaultdict(set)

    def add(self, owner_id: int, link_id: int, document: Document) -> None:
        """Call in the order of link ids."""
        block = self._added[owner_id, link_id // BLOCK_LINKS]
        for term, entry in encode_entries(link_id, document):
            block[term] = block.get(term, b"") + entry

    def remove(self, owner_id: int, link_id: int, terms: Iterable[str]) -> None:
        key = owner_id, link_id // BLOCK_LINKS
        self._removed[key].append(link_id)
        self._old_terms[key].update(terms)

    def write(self, conn: Connection, first_new_id: dict[int, int]) -> None:
        """`first_new_id` is, by owner, the lowest link id that no stored block can hold."""
        new: list[_Row] = []
        appended: list[_Row] = []
        replaced: list[_Row] = []
        for key in sorted(self._added.keys() | self._removed.keys()):
            if key in self._removed:
                replaced += self._rewrite(conn, key)
            else:
                rows = new if key[1] * BLOCK_LINKS >= first_new_id[key[0]] else appended
                rows += [
                    (*key, term, entries) for term, entries in sorted(self._added[key].items())
                ]
        copy_rows(conn, "snip.postings", _COLUMNS, new)
        for rows, value in (
            (appended, "old.entries || excluded.entries"),
            (replaced, "excluded.entries"),
        ):
            if rows:
                conn.execute(
                    _UPSERT.format(value), [list(column) for column in zip(*rows, strict=True)]
                )

    def _rewrite(self, conn: Connection, key: _BlockKey) -> list[_Row]:
        """Drops the blocks that become empty, and returns the others that change."""
        added = self._added.get(key, {})
        where = f"{owner_sql(key[0])} AND block = {key[1]}"
        terms = self._old_terms[key] | added.keys()
        select = f"SELECT term, entries FROM snip.postings WHERE {where} AND (%s OR term = ANY(%s))"
        stored = dict(
            conn.execute(select, [NO_TERMS in terms, list(terms)], binary=True).fetchall()
        )
        keep = np.ones(BLOCK_LINKS, bool)
        keep[np.array(self._removed[key]) % BLOCK_LINKS] = False
        changed, emptied = [], []
        for term in sorted(stored.keys() | added.keys()):
            old = np.frombuffer(stored.get(term, b""), ENTRY)
            data = old[keep[old["link"] % BLOCK_LINKS]].tobytes() + added.get(term, b"")
            entries = np.frombuffer(data, ENTRY)
            data = entries[entries["link"].argsort(kind="stable")].tobytes()
            if not data:
                emptied.append(term)
            elif data != stored.get(term):
                changed.append((*key, term, data))
        if emptied:
            conn.execute(f"DELETE FROM snip.postings WHERE {where} AND term = ANY(%s)", [emptied])
        return changed
