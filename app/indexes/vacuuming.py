"""The vacuum after a load, at a cost that follows the load's size and not the database's."""

from collections.abc import Collection

from app.context import Snip
from app.database.distribution import rows_on_workers, without_shard
from app.indexes.catalogue import leaves_of

_GROWN = 1.1  # since the table's last vacuum
_GROWN_TABLES = f"""SELECT {without_shard("relname")} FROM pg_class
    WHERE relnamespace = 'snip'::regnamespace AND relkind = 'r'
        AND pg_relation_size(oid) > {_GROWN} * relpages * current_setting('block_size')::integer"""


def vacuum_after_load(snip: Snip, owner_ids: Collection[int]) -> None:
    """Marks new pages as visible, so that scans read indexes alone. Autovacuum does the rest."""
    with snip.database.session() as conn:
        leaves = leaves_of(conn, owner_ids)
        grown = {*conn.execute(_GROWN_TABLES), *rows_on_workers(conn, _GROWN_TABLES)}
        for table in "links", "postings", "backlog", *leaves:
            has_grown = (table,) in grown
            # Cleaning reads a table's indexes whole, and takes minutes for a large graph.
            clean = table == "backlog" or (has_grown and table not in leaves)
            conn.execute(
                f"VACUUM (SKIP_LOCKED, TRUNCATE false, ANALYZE {has_grown},"
                f" INDEX_CLEANUP {'auto' if clean else 'off'}) snip.{table}"
            )
