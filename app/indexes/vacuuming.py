"""The vacuum after a load, at a cost that follows the load's size and not the database's."""

from collections.abc import Collection

from app.context import Snip
from app.indexes.catalogue import leaves_of

_GROWN = 1.1  # since the table's last vacuum


def vacuum_after_load(snip: Snip, owner_ids: Collection[int]) -> None:
    """Marks new pages as visible, so that scans read indexes alone. Autovacuum does the rest."""
    with snip.database.session() as conn:
        leaves = leaves_of(conn, owner_ids)
        tables = conn.execute(
            """SELECT relname, pg_relation_size(oid)
                    > %s * relpages * current_setting('block_size')::integer
                FROM pg_class WHERE relnamespace = 'snip'::regnamespace AND relname = ANY(%s)""",
            [_GROWN, ["links", "postings", "backlog", *leaves]],
        ).fetchall()
        for table, has_grown in tables:
            # Cleaning reads a table's indexes whole, and takes minutes for a large graph.
            clean = table == "backlog" or (has_grown and table not in leaves)
            conn.execute(
                f"VACUUM (SKIP_LOCKED, TRUNCATE false, ANALYZE {has_grown},"
                f" INDEX_CLEANUP {'auto' if clean else 'off'}) snip.{table}"
            )
