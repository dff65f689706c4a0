"""Deleting links."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from app.context import Snip
from app.database.connection import Connection, id_array, owner_sql
from app.links.changes import Changes
from app.links.row import Key

Status = Literal["deleted", "missing", "skipped"]


class Delete(NamedTuple):
    owner_id: int
    key: Key
    version: int | None = None


def _written_since(
    conn: Connection, owner_id: int, link_ids: list[int], since: datetime
) -> set[int]:
    where = f"{owner_sql(owner_id)} AND id = ANY({id_array(link_ids)}) AND written_at >= %s"
    return {row[0] for row in conn.execute(f"SELECT id FROM snip.links WHERE {where}", [since])}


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
        changes.load(delete[:2] for delete in deletes)
        spared: dict[int, set[int]] = {}
        if spare_since:
            for owner_id in changes.owners:
                rows = [changes.get(owner_id, d.key) for d in deletes if d.owner_id == owner_id]
                ids = [row.id for row in rows if row]
                spared[owner_id] = _written_since(conn, owner_id, ids, spare_since)
        statuses: list[Status] = []
        for owner_id, key, version in deletes:
            row = changes.get(owner_id, key)
            if changes.is_late(owner_id, key, version) or (
                row and row.id in spared.get(owner_id, ())
            ):
                statuses.append("skipped")
            else:
                changes.remove(owner_id, key, version)
                statuses.append("deleted" if row else "missing")
        changes.save()
        return statuses

    return snip.database.write(work) if deletes else []
