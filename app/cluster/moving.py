"""Moving owners between workers, while searches and writes go on."""

from collections.abc import Callable
from typing import Any, NamedTuple

from psycopg import errors

from app.cluster.nodes import Node, coordinating, workers_of
from app.database.connection import Connection, owner_sql
from app.database.distribution import vacuum_shards
from app.database.requirements import rows, unsuitable
from app.errors import SnipError

_ATTEMPTS = 5


class Place(NamedTuple):
    shard: int  # of snip.owners; the other tables' shards go with it
    node: Node


def place_of(conn: Connection, owner_id: int) -> Place:
    [(shard, host, port)] = rows(
        conn,
        """SELECT shardid, nodename, nodeport FROM pg_dist_shard_placement
            WHERE shardid = get_shard_id_for_distribution_column('snip.owners', %s::bigint)""",
        owner_id,
    )
    return Place(shard, Node(host, port))


def _require_logical_replication(conn: Connection) -> None:
    query = "SELECT nodename, nodeport, success, result FROM run_command_on_workers(%s)"
    for host, port, answers, level in rows(conn, query, "SHOW wal_level"):
        if not answers:
            message = f"The worker {Node(host, port)} does not answer. Start it first."
            raise SnipError("database_unavailable", message)
        if level != "logical":
            raise unsuitable(f"Restart the worker {Node(host, port)} with wal_level = logical.")


def _transfer(conn: Connection, call: str, *arguments: Any) -> None:
    """A transfer ends by locking its shards, and can lose a deadlock to a writer there."""
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            conn.execute(f"SELECT {call}", arguments)
            return
        except errors.DeadlockDetected:
            if not attempts_left:
                raise


def _move(conn: Connection, place: Place, target: Node) -> None:
    call = "citus_move_shard_placement(%s, %s, %s, %s, %s)"
    _transfer(conn, call, place.shard, *place.node, *target)


def rebalance(url: str, starting: Callable[[int, int], object] = lambda move, of: None) -> int:
    """Makes the moves that Citus plans, and returns how many. It can be stopped and repeated."""
    with coordinating(url, "rebalance the cluster") as conn:
        _require_logical_replication(conn)
        plan = rows(
            conn,
            """SELECT shardid, sourcename, sourceport, targetname, targetport
                FROM get_rebalance_table_shards_plan('snip.owners')
                WHERE table_name = 'snip.owners'::regclass""",
        )
        for number, (shard, *ends) in enumerate(plan, 1):
            starting(number, len(plan))
            _move(conn, Place(shard, Node(*ends[:2])), Node(*ends[2:]))
        vacuum_shards(conn)
        return len(plan)


def isolate(url: str, owner_id: int, target: Node | None = None) -> Place:
    """Gives the owner a shard of its own, on the `target` worker if there is one."""
    with coordinating(url, f"isolate owner {owner_id}") as conn:
        if target and target not in workers_of(conn):
            raise SnipError("not_found", f"{target} is not a worker. See `snip cluster status`.")
        if not rows(conn, f"SELECT 1 FROM snip.owners WHERE {owner_sql(owner_id)}"):
            raise SnipError("not_found", f"Owner {owner_id} has stored nothing.")
        _require_logical_replication(conn)
        alone = "SELECT 1 FROM pg_dist_shard WHERE shardid = %s AND shardminvalue = shardmaxvalue"
        if not rows(conn, alone, place_of(conn, owner_id).shard):
            call = "isolate_tenant_to_new_shard('snip.owners', %s::bigint, 'CASCADE')"
            _transfer(conn, call, owner_id)
        if target and (place := place_of(conn, owner_id)).node != target:
            _move(conn, place, target)
        vacuum_shards(conn)
        return place_of(conn, owner_id)
