"""How Snip's tables lie on a Citus cluster. On a plain server, nothing is distributed."""

from typing import Any

import psycopg

from app.database.admin import rows
from app.errors import SnipError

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


def rows_on_workers(connection: psycopg.Connection[Any], query: str) -> list[tuple[Any, ...]]:
    """What a query finds on the workers that answer, if any. Its columns' names must differ."""
    if not shard_count(connection):
        return []
    answers = rows(
        connection,
        "SELECT result::json FROM run_command_on_workers(%s) WHERE success",
        f"SELECT coalesce(json_agg(found), '[]') FROM ({query}) AS found",
    )
    return [tuple(row.values()) for (found,) in answers for row in found]


def without_shard(name: str) -> str:
    """An SQL expression for a table's or index's name, less the number that a shard adds."""
    return rf"regexp_replace({name}, '_\d{{6,}}$', '')"


def run_on_node(connection: psycopg.Connection[Any], node: tuple[str, int], command: str) -> str:
    """Runs one statement there, outside any transaction. Returns its one value, if it has one."""
    [(succeeded, result)] = rows(
        connection,
        """SELECT success, result
            FROM master_run_on_worker(%s::text[], %s::integer[], %s::text[], false)""",
        *([value] for value in (*node, command)),
    )
    if not succeeded:
        raise SnipError("database_unavailable", f"On {node[0]}:{node[1]}: {result}")
    return str(result)


def tune_new_shards(connection: psycopg.Connection[Any]) -> None:
    """Makes shards that were just copied as quick to search as the tables that they came from.

    They have no visibility map yet, and a partition's have lost their `SET STATISTICS 0`.
    """
    new = rows_on_workers(
        connection,
        """SELECT 'snip.' || quote_ident(relname) FROM pg_class
            WHERE relnamespace = 'snip'::regnamespace AND relkind = 'r'
                AND pg_stat_get_last_vacuum_time(oid) IS NULL""",
    )
    by_node = rows(
        connection,
        """SELECT nodename, nodeport, json_object_agg(name, ARRAY(
                SELECT quote_ident(attname) FROM pg_attribute
                WHERE attrelid = logicalrelid AND attnum > 0 AND attstattarget = 0))
            FROM pg_dist_shard JOIN pg_dist_shard_placement USING (shardid),
                shard_name(logicalrelid, shardid) AS name
            WHERE name = ANY(%s::text[]) GROUP BY nodename, nodeport""",
        [name for (name,) in new],
    )
    for host, port, shards in by_node:
        steps = "".join(
            f"ALTER TABLE {shard} ALTER {column} SET STATISTICS 0;"
            for shard, columns in shards.items()
            for column in columns
        )
        # Autovacuum may have taken statistics during the copy.
        steps += f"""DELETE FROM pg_statistic USING pg_attribute
            WHERE starelid = ANY('{{{",".join(shards)}}}'::regclass[])
                AND attrelid = starelid AND attnum = staattnum AND attstattarget = 0;"""
        run_on_node(connection, (host, port), f"DO $$ BEGIN {steps} END $$")
        vacuum = f"VACUUM (ANALYZE, TRUNCATE false, INDEX_CLEANUP off) {', '.join(shards)}"
        run_on_node(connection, (host, port), vacuum)
