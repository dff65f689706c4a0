"""One transaction's changes to links, with everything that is derived from them."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import Any

from psycopg.types.json import Json

from app.database.connection import Connection, copy_rows, id_array, owner_sql
from app.keywords.postings import PostingChanges
from app.links.row import COLUMNS, Key, LinkRow
from app.owners.owner import lock_owners, save_owners
from app.precedence import giving_way
from app.vectors import backlog
from app.vectors.backlog import Priority, Task
from app.vectors.models import models_in_use
from app.vectors.passages import Embedded, Vectors, delete_vectors, insert_vectors

_LINK_COLUMNS = {
    "owner_id": "int8",
    "id": "int4",
    "code": "text",
    "domain": "text",
    "url": "text",
    "title": "text",
    "notes": "text",
    "tags": "text[]",
    "created_at": "timestamptz",
    "metadata": "json",
    "version": "int8",
    "written_at": "timestamptz",
    "text_hash": "int8",
    "label_length": "int4",
    "notes_length": "int4",
    "words": "tsvector",
}
_TOMBSTONE_COLUMNS = {"owner_id": "int8", "domain": "text", "code": "text", "version": "int8"}

# OFFSET 0 keeps this an index probe for each key, whatever the statistics say.
_BY_KEYS = """
    SELECT found.* FROM unnest(%b::text[], %b::text[]) AS wanted (domain, code),
    LATERAL (SELECT {columns} FROM {table} WHERE {owner}
             AND code = wanted.code AND domain = wanted.domain OFFSET 0) AS found
"""

_LinkId = tuple[int, int]  # owner id, link id


class Changes:
    """Locks the owners, and holds their links in memory until `save`."""

    def __init__(
        self,
        conn: Connection,
        owner_ids: Collection[int],
        default_model: str,
        *,
        create: bool = True,
    ) -> None:
        self._conn = conn
        self.owners = lock_owners(conn, owner_ids, create=create)
        # Read after the lock, so that a model switch either sees this write or is seen by it.
        self.models = models_in_use(conn, default_model)
        self.now = backlog.database_time(conn)
        self._first_new_id = {owner.id: owner.next_link_id for owner in self.owners.values()}
        self._links: dict[tuple[int, Key], LinkRow] = {}
        self._changed: dict[_LinkId, LinkRow | None] = {}
        self._vectors: dict[_LinkId, Vectors] = {}
        self._tombstones: dict[tuple[int, Key], int] = {}
        self._stored_tombstones: dict[tuple[int, Key], int] = {}

    def load(self, keys: Iterable[tuple[int, Key]]) -> None:
        """Must come before any other use of these keys."""
        by_owner = defaultdict(list)
        for owner_id, key in dict.fromkeys(keys):
            if self._first_new_id.get(owner_id):
                by_owner[owner_id].append(key)
        for owner_id, wanted in by_owner.items():
            for row in map(LinkRow._make, self._select("snip.links", COLUMNS, owner_id, wanted)):
                self._links[owner_id, row.key] = row
            missing = [key for key in wanted if (owner_id, key) not in self._links]
            deleted = self._select("snip.deleted_links", "domain, code, version", owner_id, missing)
            self._stored_tombstones |= {(owner_id, (row[0], row[1])): row[2] for row in deleted}
        self._tombstones = dict(self._stored_tombstones)

    def _select(self, table: str, columns: str, owner_id: int, keys: list[Key]) -> list[Any]:
        if not keys:
            return []
        select = _BY_KEYS.format(table=table, columns=columns, owner=owner_sql(owner_id))
        return self._conn.execute(
            select, [list(part) for part in zip(*keys, strict=True)], binary=True
        ).fetchall()

    def get(self, owner_id: int, key: Key) -> LinkRow | None:
        return self._links.get((owner_id, key))

    def version(self, owner_id: int, key: Key) -> int | None:
        """The stored number, of the link or of its deletion."""
        row = self.get(owner_id, key)
        return row.version if row else self._tombstones.get((owner_id, key))

    def is_late(self, owner_id: int, key: Key, version: int | None) -> bool:
        stored = self.version(owner_id, key)
        if version is None or stored is None:
            return False
        return version < stored or (version == stored and self.get(owner_id, key) is None)

    def new_id(self, owner_id: int) -> int:
        owner = self.owners[owner_id]
        owner.next_link_id += 1
        return owner.next_link_id - 1

    def put(self, owner_id: int, row: LinkRow) -> None:
        self._links[owner_id, row.key] = self._changed[owner_id, row.id] = row
        self._tombstones.pop((owner_id, row.key), None)
        self._vectors.pop((owner_id, row.id), None)

    def supply(self, owner_id: int, row: LinkRow, vectors: Vectors) -> None:
        """Gives a link its vectors for the active model."""
        self._vectors[owner_id, row.id] = vectors

    def remove(self, owner_id: int, key: Key, version: int | None = None) -> None:
        version = self.version(owner_id, key) if version is None else version
        if row := self._links.pop((owner_id, key), None):
            self._changed[owner_id, row.id] = None
        if version is not None:
            self._tombstones[owner_id, key] = version
            if not self._first_new_id[owner_id]:
                self.new_id(owner_id)  # an owner with no ids given out is taken to be empty

    def save(self, priority: Priority = Priority.LIVE, *, claimed: bool = False) -> None:
        """`claimed` keeps workers off the new backlog for a while: the caller will embed it."""
        postings = PostingChanges()
        old = self._delete_old_rows(postings)
        hashes = {link: row.text_hash() for link, row in self._changed.items() if row}
        self._insert_rows(postings, hashes)
        postings.write(self._conn, self._first_new_id)

        stale = [link for link, text_hash in old.items() if hashes.get(link) != text_hash]
        self._drop_vectors(stale, [model.id for model in self.models])
        active = self.models[0].id
        self._drop_vectors(filter(self._is_stored, self._vectors.keys() - stale), [active])
        insert_vectors(
            self._conn, [Embedded(o, active, i, v) for (o, i), v in self._vectors.items()]
        )
        tasks = [
            Task(link[0], model.id, link[1], text_hash)
            for link, text_hash in hashes.items()
            if text_hash and text_hash != old.get(link)
            for model in self.models
            if model.id != active or link not in self._vectors
        ]
        backlog.enqueue(self._conn, tasks, priority, self.now + backlog.LEASE * claimed)

        self._save_tombstones()
        if self._changed or self._tombstones != self._stored_tombstones:
            save_owners(self._conn, self.owners.values())

    def _is_stored(self, link: _LinkId) -> bool:
        return link[1] < self._first_new_id[link[0]]

    def _delete_old_rows(self, postings: PostingChanges) -> dict[_LinkId, int]:
        """Returns the hashes of their texts."""
        hashes = {}
        for owner_id, link_ids in _by_owner(filter(self._is_stored, self._changed)).items():
            owner = self.owners[owner_id]
            for link_id, text_hash, label_length, notes_length, terms in self._conn.execute(
                f"DELETE FROM snip.links WHERE {owner_sql(owner_id)}"
                f" AND id = ANY({id_array(link_ids)})"
                " RETURNING id, text_hash, label_length, notes_length, tsvector_to_array(words)",
                binary=True,
            ):
                hashes[owner_id, link_id] = text_hash
                postings.remove(owner_id, link_id, terms)
                owner.count(label_length, notes_length, -1)
        return hashes

    def _insert_rows(self, postings: PostingChanges, hashes: dict[_LinkId, int]) -> None:
        def rows() -> Iterable[tuple[Any, ...]]:
            for link, text_hash in giving_way(sorted(hashes.items()), every=8):
                owner, row = self.owners[link[0]], self._changed[link]
                assert row is not None
                document = row.document(owner.language)
                postings.add(owner.id, row.id, document)
                owner.count(document.label_length, document.notes_length)
                stored = *row[:8], Json(row.metadata), row.version
                yield owner.id, *stored, self.now, text_hash, *document[2:]

        # Analysed as they are sent, so that Python and Postgres work at the same time.
        if hashes:
            copy_rows(self._conn, "snip.links", _LINK_COLUMNS, rows())

    def _drop_vectors(self, links: Iterable[_LinkId], model_ids: list[int]) -> None:
        for owner_id, link_ids in _by_owner(links).items():
            delete_vectors(self._conn, owner_id, model_ids, link_ids)
            backlog.cancel(self._conn, owner_id, model_ids, link_ids)

    def _save_tombstones(self) -> None:
        stored, wanted = self._stored_tombstones.items(), self._tombstones.items()
        if outdated := [(owner_id, *key) for (owner_id, key), _ in stored - wanted]:
            self._conn.cursor().executemany(
                "DELETE FROM snip.deleted_links WHERE owner_id = %s AND domain = %s AND code = %s",
                outdated,
            )
        rows = [(owner_id, *key, version) for (owner_id, key), version in wanted - stored]
        copy_rows(self._conn, "snip.deleted_links", _TOMBSTONE_COLUMNS, rows)


def _by_owner(links: Iterable[_LinkId]) -> dict[int, list[int]]:
    link_ids = defaultdict(list)
    for owner_id, link_id in links:
        link_ids[owner_id].append(link_id)
    return link_ids
