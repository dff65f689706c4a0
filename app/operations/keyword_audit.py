"""Compares an owner's tsvectors, postings and statistics with a fresh analysis of its links."""

from collections import Counter

import numpy as np

from app.database.connection import Connection, id_array, owner_sql
from app.keywords.postings import BLOCK_LINKS, ENTRY, encode_entries
from app.links.row import LinkRow
from app.owners.owner import Owner

_BLOCKS_AT_ONCE = 500


class KeywordAudit:
    """Postings are compared by a sum of their entries' hashes, which takes no memory."""

    def __init__(self, conn: Connection, owner: Owner) -> None:
        self._conn, self._owner = conn, owner
        self._counted = Owner(owner.id, owner.language)
        self._sums: Counter[int] = Counter()  # by block; zero where the two sides agree
        self._wrong_rows = 0

    def add(self, rows: list[LinkRow]) -> None:
        documents = [row.document(self._owner.language) for row in rows]
        for row, document in zip(rows, documents, strict=True):
            self._counted.count(document.label_length, document.notes_length)
            self._sums[row.id // BLOCK_LINKS] += sum(map(hash, encode_entries(row.id, document)))
        self._counted.next_link_id = rows[-1].id + 1
        ids = id_array(row.id for row in rows)
        [(wrong,)] = self._conn.execute(
            f"""SELECT count(*) FROM snip.links
                JOIN unnest({ids}::integer[], %b::integer[], %b::integer[], %b::text[])
                    AS fresh (link, label, notes, words) ON id = fresh.link
                WHERE {owner_sql(self._owner.id)} AND id = ANY({ids}) AND (
                    label_length <> fresh.label OR notes_length <> fresh.notes
                    OR links.words <> fresh.words::tsvector)""",
            [list(column) for column in zip(*(d[2:] for d in documents), strict=True)],
        )
        self._wrong_rows += wrong

    def _wrong_blocks(self) -> int:
        malformed, size = set(), ENTRY.itemsize
        with self._conn.cursor("postings", binary=True) as cursor:
            cursor.itersize = _BLOCKS_AT_ONCE
            for block, term, entries in cursor.execute(
                f"SELECT block, term, entries FROM snip.postings WHERE {owner_sql(self._owner.id)}"
            ):
                pieces = (entries[at : at + size] for at in range(0, len(entries), size))
                self._sums[block] -= sum(hash((term, piece)) for piece in pieces)
                if len(entries) != size and not _is_in_order(entries):
                    malformed.add(block)
        return len(malformed | {block for block, total in self._sums.items() if total})

    def problems(self) -> dict[str, str]:
        """By the name of the check. Call it once, after the last links."""
        stored, counted, problems = self._owner, self._counted, {}
        if self._wrong_rows:
            problems["words"] = f"{self._wrong_rows} link(s) have words that are not their text's"
        if blocks := self._wrong_blocks():
            problems["postings"] = f"the postings of {blocks} range(s) of links are wrong"
        if stored.links != counted.links:
            problems["statistics"] = f"{stored.links} link(s) are counted, of {counted.links}"
        elif stored.next_link_id < counted.next_link_id:
            problems["statistics"] = "the next link's id is already taken"
        elif (stored.label_length, stored.notes_length) != (
            counted.label_length,
            counted.notes_length,
        ):
            problems["statistics"] = "the total lengths of its links are wrong"
        return problems


def _is_in_order(entries: bytes) -> bool:
    if not entries or len(entries) % ENTRY.itemsize:
        return False
    links = np.frombuffer(entries, ENTRY)["link"]
    return bool((links[1:] > links[:-1]).all())
