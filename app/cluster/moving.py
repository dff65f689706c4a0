"""Moving owners between workers, while searches and writes go on."""

from collections.abc import Callable
from typing import Any, NamedTuple

from psycopg import errors

from app.cluster.nodes import Node, coordinating, workers_of
from app.database.admin import rows
from app.database.connection import Connection, owner_sql
from app.database.distribution import tune_new_shards
from app.database.requirements import unsuitable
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


def _prepare_transfers(conn: Connection) -> None:
    query = "SELECT nodename, nodeport, success, result FROM run_command_on_workers(%s)"
    for host, port, answers, level in rows(conn, query, "SHOW wal_level"):
        if not answers:
            message = f"The worker {Node(host, port)} does not answer. Start it first."
            raise SnipError("database_unavailable", message)
        if level != "logical":
            raise unsuitable(f"Restart the worker {Node(host, port)} with wal_level = logical.")
    conn.execute("SELECT replicate_reference_tables()")  # to workers that were added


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
    if place.node != target:
        _transfer(conn, call, place.shard, *place.node, *target)
    tune_new_shards(conn)


def rebalance(url: str, starting: Callable[[int, int], object] = lambda move, of: None) -> int:
    """Makes the moves that Citus plans, and returns how many. It can be stopped and repeated."""
    with coordinating(url, "rebalance the cluster") as conn:
        _prepare_transfers(conn)
        plan = rows(
            conn,
            """SELECT shardid, sourcename, sourceport, targetname, targetport
                FROM get_rebalance_table_shards_plan('snip.owners')
                WHERE table_name = 'snip.owners'::regclass""",
        )
        for number, (shard, *ends) in enumerate(plan, 1):
            starting(number, len(plan))
            _move(conn, Place(shard, Node(*ends[:2])), Node(*ends[2:]))
        tune_new_shards(conn)  # those of a run that was stopped
        return len(plan)


def _split_off(conn: Connection, owner_id: int, landing: Node) -> list[int]:
    """Splits the owner's shard around it. Returns the new shards, which are all on `landing`."""
    place = place_of(conn, owner_id)
    [(low, high, own, node_id)] = rows(
        conn,
        """SELECT shardminvalue::integer, shardmaxvalue::integer, hashint8(%s::bigint), nodeid
            FROM pg_dist_shard, pg_dist_node
            WHERE shardid = %s AND nodename = %s AND nodeport = %s""",
        *(owner_id, place.shard, *landing),
    )
    ends = [str(end) for end in (own - 1, own) if low <= end < high]
    if not ends:
        return []
    # Under writes, Citus's online split can hang for ever if a part stays on the same worker.
    mode = "block_writes" if landing == place.node else "auto"
    call = "citus_split_shard_by_split_points(%s, %s::text[], %s::integer[], %s)"
    _transfer(conn, call, place.shard, ends, [node_id] * (len(ends) + 1), mode)
    parts = """SELECT shardid FROM pg_dist_shard WHERE logicalrelid = 'snip.owners'::regclass
        AND shardminvalue::integer BETWEEN %s AND %s"""
    return [shard for (shard,) in rows(conn, parts, low, high)]


def isolate(url: str, owner_id: int, target: Node | None = None) -> Place:
    """Gives the owner a shard of its own, on the `target` worker or else where it is now."""
    with coordinating(url, f"isolate owner {owner_id}") as conn:
        workers = workers_of(conn)
        if target and target not in workers:
            raise SnipError("not_found", f"{target} is not a worker. See `snip cluster status`.")
        if not rows(conn, f"SELECT 1 FROM snip.owners WHERE {owner_sql(owner_id)}"):
            raise SnipError("not_found", f"Owner {owner_id} has stored nothing.")
        _prepare_transfers(conn)
        home = place_of(conn, owner_id).node
        target = target or home
        landing = next((node for node in (target, *reversed(workers)) if node != home), home)
        parts = _split_off(conn, owner_id, landing)
        own = place_of(conn, owner_id)
        for shard in parts:
            if shard != own.shard:
                _move(conn, Place(shard, landing), home)
        _move(conn, own, target)
        return Place(own.shard, target)
