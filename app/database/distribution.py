"""How Snip's tables lie on a Citus cluster. On a plain server, nothing is distributed."""

from typing import Any

import psycopg

from app.database.requirements import rows

# Every worker holds a copy of this one, because a search joins it to its owner's rows. The other
# shared tables stay on the coordinator, where they can be written while a worker is down.
COPIED_TABLE = "snip.models"


def has_citus(connection: psycopg.Connection[Any]) -> bool:
    return bool(rows(connection, "SELECT 1 FROM pg_extension WHERE extname = 'citus'"))


def shard_count(connection: psycopg.Connection[Any]) -> int:
    """Zero unless Snip's tables are distributed."""
    if not has_citus(connection):
        return 0
    query = "SELECT count(*) FROM pg_dist_shard WHERE logicalrelid = to_regclass('snip.owners')"
    return int(rows(connection, query)[0][0])


def owner_tables(connection: psycopg.Connection[Any]) -> list[str]:
    """The tables with an `owner_id`. `owners` is first: a shard move must lock as writers do."""
    found = rows(
        connection,
        """SELECT 'snip.' || quote_ident(relname)
            FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid AND attname = 'owner_id'
            WHERE relnamespace = 'snip'::regnamespace
                AND relkind IN ('r', 'p') AND NOT relispartition
            ORDER BY relname <> 'owners', relname""",
    )
    return [name for (name,) in found]


def distribute(connection: psycopg.Connection[Any], shards: int) -> list[str]:
    """In the open transaction: spreads the tables that are still local, and returns them."""
    spread = "SELECT 1 FROM pg_dist_partition WHERE logicalrelid = %s::regclass"
    tables = [
        t for t in (*owner_tables(connection), COPIED_TABLE) if not rows(connection, spread, t)
    ]
    for table in tables:
        call = "create_distributed_table(%s, 'owner_id', colocate_with => 'snip.owners')"
        if table == "snip.owners":
            call = f"create_distributed_table(%s, 'owner_id', shard_count => {shards:d})"
        elif table == COPIED_TABLE:
            call = "create_reference_table(%s)"
        connection.execute(f"SELECT {call}", [table])
    return tables


def drop_local_rows(connection: psycopg.Connection[Any], tables: list[str]) -> None:
    """Frees the coordinator's stale copies. A table at a time, or a search could deadlock it."""
    for table in tables:
        connection.execute("SELECT truncate_local_data_after_distributing_table(%s)", [table])


def rows_on_workers(connection: psycopg.Connection[Any], query: str) -> list[dict[str, Any]]:
    """The rows that a query of the catalogue finds on the workers that answer. Plain: none."""
    if not shard_count(connection):
        return []
    answers = rows(
        connection,
        "SELECT result::json FROM run_command_on_workers(%s) WHERE success",
        f"SELECT coalesce(json_agg(found), '[]') FROM ({query}) AS found",
    )
    return [row for (found,) in answers for row in found]


def vacuum_shards(connection: psycopg.Connection[Any]) -> None:
    """A shard that was just copied has no visibility map, and scans of its bits read every row."""
    for table in owner_tables(connection):
        connection.execute(f"VACUUM (ANALYZE, TRUNCATE false, INDEX_CLEANUP off) {table}")
