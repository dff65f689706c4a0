"""Valid rows wait in a temporary SQLite file, so that memory does not grow with the input."""

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from app.ingest.merging import Fields, merge
from app.ingest.records import unreadable
from app.ingest.rows import Row
from app.links.row import Key

_BATCH_LINKS = 4_096
_BATCH_BYTES = 16_000_000


class Staged(NamedTuple):
    owner_id: int
    file: str
    part: str
    line: int
    fields: Fields


class Staging:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        db.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -16000;"
            "CREATE TABLE rows (id INTEGER PRIMARY KEY, owner, domain, code, version, data);"
            "CREATE TABLE repeated (id INTEGER PRIMARY KEY, owner, domain, code);"
        )

    def add(self, file: str, rows: Iterable[tuple[int, str, int, Row]]) -> None:
        """Stages all of a file's (owner, part, line, row), or none if reading it fails."""
        (last,) = self._db.execute("SELECT coalesce(max(id), 0) FROM rows").fetchone()
        packed = (
            (
                owner,
                *row.link.key,
                row.link.version,
                pickle.dumps((owner, file, part, line, {**vars(row.link), "vectors": row.vectors})),
            )
            for owner, part, line, row in rows
        )
        try:
            self._db.executemany("INSERT INTO rows VALUES (NULL, ?, ?, ?, ?, ?)", packed)
        except Exception:
            self._db.execute("DELETE FROM rows WHERE id > ?", [last])
            raise

    def merge_duplicates(
        self, reject: Callable[[Staged, str], None], conflict: Callable[[Staged, Staged], None]
    ) -> int:
        """Leaves one row for each link, in the place of its first. Returns how many merged."""
        self._db.executescript(
            "CREATE INDEX by_key ON rows (owner, domain, code, version);"
            "INSERT INTO repeated SELECT min(id), owner, domain, code FROM rows"
            " GROUP BY owner, domain, code HAVING count(*) > 1;"
        )
        same = "owner = ? AND domain = ? AND code = ?"
        duplicates = 0
        for first, *key in self._db.execute("SELECT * FROM repeated"):
            ranked = self._db.execute(
                f"SELECT data FROM rows WHERE {same} ORDER BY version, id", key
            )
            rows = (_unpack(data) for (data,) in ranked)
            merged = next(rows)
            for row in rows:
                try:
                    fields = merge(merged.fields, row.fields)
                except ValueError as error:
                    reject(row, str(error))
                    continue
                if fields["version"] is None and fields["url"] != merged.fields["url"]:
                    conflict(merged, row)
                merged = row._replace(fields=fields)
                duplicates += 1
            self._db.execute(f"DELETE FROM rows WHERE {same} AND id > ?", [*key, first])
            self._db.execute("UPDATE rows SET data = ? WHERE id = ?", [pickle.dumps(merged), first])
        self._db.execute("CREATE INDEX by_owner ON rows (owner)")
        return duplicates

    def links_by_owner(self) -> dict[int, int]:
        return dict(self._db.execute("SELECT owner, count(*) FROM rows GROUP BY owner"))

    def holds(self, owner_id: int, key: Key) -> bool:
        select = "SELECT 1 FROM rows WHERE owner = ? AND domain = ? AND code = ?"
        return self._db.execute(select, [owner_id, *key]).fetchone() is not None

    def batches(self) -> Iterator[list[Staged]]:
        """By owner, so that a batch touches few of them, and in file order within each."""
        batch, size = [], 0
        for (data,) in self._db.execute("SELECT data FROM rows ORDER BY owner, id"):
            batch.append(_unpack(data))
            size += len(data)
            if len(batch) == _BATCH_LINKS or size > _BATCH_BYTES:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch


def _unpack(data: bytes) -> Staged:
    return Staged._make(pickle.loads(data))


@contextmanager
def open_staging() -> Iterator[Staging]:
    # With no name, the file is unlinked at once, so even kill -9 leaves nothing behind.
    with closing(sqlite3.connect("")) as db:
        try:
            yield Staging(db)
        except sqlite3.OperationalError as error:
            raise unreadable(
                f"The rows cannot be staged ({error}). Set TMPDIR to a folder with more room."
            ) from None
