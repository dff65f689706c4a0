"""One transaction's changes to links, with everything that is derived from them."""

from collections.abc import Collection, Iterable
from typing import Any

from psycopg.types.json import Json

from app.database.connection import Connection, copy_rows, id_array, owner_sql
from app.keywords.postings import PostingChanges
from app.links.row import COLUMNS, Key, LinkRow, analysis_columns, links_sql
from app.owners.owner import by_owner, lock_owners, save_owners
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
_HAVE_TOMBSTONES = """
    SELECT owner_id, EXISTS (SELECT FROM snip.deleted_links WHERE owner_id = owners.owner_id)
    FROM snip.owners WHERE owner_id = ANY({owner_ids})
"""

_LinkId = tuple[int, int]  # owner id, link id
_Hashes = dict[_LinkId, int]  # of the text that is embedded


class Changes:
    """Locks the owners, and holds their links in memory until `save`.

    A tombstone is the version of a deleted link, kept so that a late write cannot bring it back.
    """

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
        self._supplied: dict[_LinkId, Vectors] = {}
        self._tombstones: dict[tuple[int, Key], int] = {}
        self._stored_tombstones: dict[tuple[int, Key], int] = {}

    def load(self, keys: Iterable[tuple[int, Key]]) -> None:
        """Must come before any other use of these keys."""
        wanted = by_owner(dict.fromkeys(keys))
        for owner_id in self._owners_with_rows():
            found = self._select("snip.links", COLUMNS, owner_id, wanted[owner_id])
            self._links |= {(owner_id, row.key): row for row in map(LinkRow._make, found)}
            missing = [key for key in wanted[owner_id] if (owner_id, key) not in self._links]
            for domain, code, version in self._select(
                "snip.deleted_links", "domain, code, version", owner_id, missing
            ):
                self._stored_tombstones[owner_id, (domain, code)] = version
        self._tombstones = dict(self._stored_tombstones)

    def _owners_with_rows(self) -> set[int]:
        """Those with links or tombstones. A load's many new owners cost one query together."""
        found = {owner.id for owner in self.owners.values() if owner.links}
        if others := self.owners.keys() - found:
            rows = self._conn.execute(_HAVE_TOMBSTONES.format(owner_ids=id_array(others)))
            found |= {owner_id for owner_id, has_tombstones in rows if has_tombstones}
        return found

    def _select(self, table: str, columns: str, owner_id: int, keys: list[Key]) -> list[Any]:
        if not keys:
            return []
        select = _BY_KEYS.format(table=table, columns=columns, owner=owner_sql(owner_id))
        domains, codes = map(list, zip(*keys, strict=True))
        return self._conn.execute(select, [domains, codes], binary=True).fetchall()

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
        self._supplied.pop((owner_id, row.id), None)

    def supply(self, owner_id: int, row: LinkRow, vectors: Vectors) -> None:
        """Gives a link its vectors for the active model."""
        self._supplied[owner_id, row.id] = vectors

    def remove(self, owner_id: int, key: Key, version: int | None = None) -> None:
        version = self.version(owner_id, key) if version is None else version
        if row := self._links.pop((owner_id, key), None):
            self._changed[owner_id, row.id] = None
        if version is not None:
            self._tombstones[owner_id, key] = version

    def save(self, priority: Priority = Priority.LIVE, *, claimed: bool = False) -> None:
        """`claimed` keeps workers off the new backlog for a while: the caller will embed it."""
        postings = PostingChanges()
        old_hashes = self._delete_old_rows(postings)
        hashes = {link: row.text_hash() for link, row in self._changed.items() if row}
        self._insert_rows(postings, hashes)
        postings.write(self._conn, self._first_new_id)
        self._replace_vectors(old_hashes, hashes)
        due = self.now + backlog.LEASE if claimed else self.now
        backlog.enqueue(self._conn, self._tasks(old_hashes, hashes), priority, due)
        self._save_tombstones()
        if self._changed:
            save_owners(self._conn, self.owners.values())

    def _is_stored(self, link: _LinkId) -> bool:
        return link[1] < self._first_new_id[link[0]]

    def _delete_old_rows(self, postings: PostingChanges) -> _Hashes:
        """Returns the hashes of their texts."""
        hashes = {}
        for owner_id, link_ids in by_owner(filter(self._is_stored, self._changed)).items():
            owner = self.owners[owner_id]
            for link_id, text_hash, label_length, notes_length, terms in self._conn.execute(
                f"DELETE FROM snip.links WHERE {links_sql(owner_id, link_ids)}"
                " RETURNING id, text_hash, label_length, notes_length, tsvector_to_array(words)",
                binary=True,
            ):
                hashes[owner_id, link_id] = text_hash
                postings.remove(owner_id, link_id, terms)
                owner.count(label_length, notes_length, -1)
        return hashes

    def _insert_rows(self, postings: PostingChanges, hashes: _Hashes) -> None:
        def rows() -> Iterable[tuple[Any, ...]]:
            for link, text_hash in giving_way(sorted(hashes.items()), every=8):
                owner, row = self.owners[link[0]], self._changed[link]
                assert row is not None
                document = row.document(owner.language)
                postings.add(owner.id, row.id, document)
                owner.count(document.label_length, document.notes_length)
                *plain, metadata, version = row
                stored = *plain, Json(metadata), version, self.now, text_hash
                yield owner.id, *stored, *analysis_columns(document)

        # Analysed as they are sent, so that Python and Postgres work at the same time.
        if hashes:
            copy_rows(self._conn, "snip.links", _LINK_COLUMNS, rows())

    def _replace_vectors(self, old_hashes: _Hashes, hashes: _Hashes) -> None:
        """Drops the vectors of text that has gone, and stores those that were supplied."""
        active = self.models[0].id
        stale = [link for link, old in old_hashes.items() if hashes.get(link) != old]
        self._drop_vectors(stale, [model.id for model in self.models])
        self._drop_vectors(filter(self._is_stored, self._supplied.keys() - stale), [active])
        supplied = [
            Embedded(owner_id, active, link_id, vectors)
            for (owner_id, link_id), vectors in self._supplied.items()
        ]
        insert_vectors(self._conn, supplied)

    def _tasks(self, old_hashes: _Hashes, hashes: _Hashes) -> list[Task]:
        """New text needs vectors from each model, except for those that were supplied."""
        active = self.models[0].id
        return [
            Task(owner_id, model.id, link_id, text_hash)
            for (owner_id, link_id), text_hash in hashes.items()
            if text_hash and text_hash != old_hashes.get((owner_id, link_id))
            for model in self.models
            if model.id != active or (owner_id, link_id) not in self._supplied
        ]

    def _drop_vectors(self, links: Iterable[_LinkId], model_ids: list[int]) -> None:
        for owner_id, link_ids in by_owner(links).items():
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
