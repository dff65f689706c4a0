"""Deleting links."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from app.context import Snip
from app.database.connection import Connection
from app.links.changes import Changes
from app.links.row import Key, links_sql
from app.owners.owner import by_owner

Status = Literal["deleted", "missing", "skipped"]


class Delete(NamedTuple):
    owner_id: int
    key: Key
    version: int | None = None


def _written_since(
    conn: Connection, changes: Changes, deletes: Sequence[Delete], since: datetime
) -> set[tuple[int, int]]:
    """As (owner id, link id)."""
    stored = ((d.owner_id, row.id) for d in deletes if (row := changes.get(d.owner_id, d.key)))
    written: set[tuple[int, int]] = set()
    for owner_id, link_ids in by_owner(stored).items():
        where = f"{links_sql(owner_id, link_ids)} AND written_at >= %s"
        written.update(conn.execute(f"SELECT owner_id, id FROM snip.links WHERE {where}", [since]))
    return written


def delete_links(
    snip: Snip, deletes: Sequence[Delete], *, spare_since: datetime | None = None
) -> list[Status]:
    """Deletes in one transaction. A late version, or a write since `spare_since`, is `skipped`.

    A version is remembered even if its link is missing, as the link's own event may yet arrive.
    """

    def work(conn: Connection) -> list[Status]:
        owner_ids = {delete.owner_id for delete in deletes}
        remembers = any(delete.version is not None for delete in deletes)
        changes = Changes(conn, owner_ids, snip.settings.model, create=remembers)
        changes.load((delete.owner_id, delete.key) for delete in deletes)
        spared = _written_since(conn, changes, deletes, spare_since) if spare_since else set()
        statuses: list[Status] = []
        for owner_id, key, version in deletes:
            row = changes.get(owner_id, key)
            if changes.is_late(owner_id, key, version) or (row and (owner_id, row.id) in spared):
                statuses.append("skipped")
            else:
                changes.remove(owner_id, key, version)
                statuses.append("deleted" if row else "missing")
        changes.save()
        return statuses

    return snip.database.write(work) if deletes else []
