"""Compares an owner's tsvectors, postings and statistics with a fresh analysis of its links."""

from collections import Counter

import numpy as np

from app.database.connection import Connection, owner_sql
from app.keywords.postings import BLOCK_LINKS, ENTRY, encode_entries
from app.links.reanalysis import fresh_analysis
from app.links.row import LinkRow, links_sql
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
        fresh, parameters = fresh_analysis(rows, documents)
        [(wrong,)] = self._conn.execute(
            f"""SELECT count(*) FROM snip.links JOIN {fresh} ON id = fresh.link
                WHERE {links_sql(self._owner.id, (row.id for row in rows))} AND (
                    label_length <> fresh.label OR notes_length <> fresh.notes
                    OR links.words <> fresh.words::tsvector)""",
            parameters,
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

    def finish(self) -> dict[str, str]:
        """Call it once, after the last links. Returns the problems, by the name of the check."""
        stored, counted, problems = self._owner, self._counted, {}
        if self._wrong_rows:
            problems["words"] = f"{self._wrong_rows} link(s) have words that are not their text's"
        if blocks := self._wrong_blocks():
            problems["postings"] = f"the postings of {blocks} range(s) of links are wrong"
        if stored.links != counted.links:
            problems["statistics"] = f"{stored.links} link(s) are counted, of {counted.links}"
        elif stored.next_link_id < counted.next_link_id:
            problems["statistics"] = "the next link's id is already taken"
        elif _lengths(stored) != _lengths(counted):
            problems["statistics"] = "the total lengths of its links are wrong"
        return problems


def _lengths(owner: Owner) -> tuple[int, int]:
    return owner.label_length, owner.notes_length


def _is_in_order(entries: bytes) -> bool:
    if not entries or len(entries) % ENTRY.itemsize:
        return False
    links = np.frombuffer(entries, ENTRY)["link"]
    return bool((links[1:] > links[:-1]).all())
