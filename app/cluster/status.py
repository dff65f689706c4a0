"""What each worker holds."""

from contextlib import suppress

from psycopg import sql
from pydantic import BaseModel

from app.cluster.nodes import Node, coordinating, workers_of
from app.database.admin import rows
from app.database.connection import Connection
from app.database.distribution import run_on_node
from app.errors import SnipError


class WorkerStatus(BaseModel):
    """A worker that does not answer has no counts but that of its shards."""

    node: str
    answers: bool = False
    shards: int
    owners: int | None = None
    links: int | None = None
    bytes: int | None = None


def _status(conn: Connection, worker: Node) -> WorkerStatus:
    placed = rows(
        conn,
        """SELECT logicalrelid = 'snip.owners'::regclass, shard_name(logicalrelid, shardid)
            FROM pg_dist_shard JOIN pg_dist_shard_placement USING (shardid)
                JOIN pg_class ON pg_class.oid = logicalrelid
            WHERE relnamespace = 'snip'::regnamespace AND nodename = %s AND nodeport = %s""",
        *worker,
    )
    shards = [name for is_of_owners, name in placed if is_of_owners]
    owners = " UNION ALL ".join(
        ["SELECT 0 AS links WHERE false", *(f"SELECT links FROM {name}" for name in shards)]
    )
    names = sql.Literal([name for _, name in placed]).as_string(conn)
    counts = f"""SELECT concat_ws(' ', count(*), coalesce(sum(links), 0), (
            SELECT coalesce(sum(pg_total_relation_size(name)), 0)
            FROM unnest({names}::regclass[]) AS name))
        FROM ({owners}) AS owners"""
    status = WorkerStatus(node=str(worker), shards=len(shards))
    # Each worker is asked by itself, so that one that is down hides nothing of the others.
    with suppress(SnipError):
        status.owners, status.links, status.bytes = map(
            int, run_on_node(conn, worker, counts).split()
        )
        status.answers = True
    return status


def cluster_status(url: str) -> list[WorkerStatus]:
    with coordinating(url, "read the cluster's status") as conn:
        return [_status(conn, worker) for worker in workers_of(conn)]
