"""Creating and dropping an owner's index, while searches and writes go on."""

from app.context import Snip
from app.database.admin import explained
from app.database.connection import Connection, is_direct
from app.indexes.catalogue import new_name
from app.vectors.crowds import CROWD_COPIES, find_crowds, outside_sql
from app.vectors.kinds import KINDS
from app.vectors.sets import OwnIndex, VectorSet

# Earlier releases of pgvector can overflow a buffer in a parallel build (CVE-2026-3172).
_SAFE_IN_PARALLEL = "{0,8,2}"


def _limit_workers(conn: Connection, leaf: str) -> None:
    """As an option of the table, because a session's setting would not pass a pooler."""
    [(is_safe, is_serial)] = conn.execute(
        """SELECT string_to_array(extversion, '.')::integer[] >= %s::integer[],
                coalesce('parallel_workers=0' = ANY(reloptions), false)
            FROM pg_extension, pg_class WHERE extname = 'vector' AND pg_class.oid = %s::regclass""",
        [_SAFE_IN_PARALLEL, f"snip.{leaf}"],
    )
    if is_safe == is_serial:
        change = "RESET (parallel_workers)" if is_safe else "SET (parallel_workers = 0)"
        conn.execute(f"ALTER TABLE snip.{leaf} {change}")


def _make_room(conn: Connection, needed_bytes: int) -> None:
    """A graph that does not fit in memory builds many times slower."""
    [(usual, most)] = conn.execute(
        """SELECT pg_size_bytes(current_setting('maintenance_work_mem')),
            pg_size_bytes(current_setting('shared_buffers'))"""
    )
    if is_direct(conn):  # a pooler would leak the setting
        kilobytes = max(usual, min(needed_bytes, most)) // 1024
        conn.execute(f"SET maintenance_work_mem = {kilobytes:d}; SET statement_timeout = 0")


def create_index(snip: Snip, vectors: VectorSet, kind_name: str, leaf: str) -> OwnIndex:
    kind, schema = KINDS[kind_name], snip.database.qualified("")
    with snip.database.transaction(snapshot=True, patient=True) as conn:
        crowds = find_crowds(conn, vectors.where, CROWD_COPIES)
    name = new_name(vectors.owner_id, vectors.model_id, kind_name, vectors.vectors, len(crowds) > 0)
    column = f"({kind.expression('embedding', schema)}) {schema}{kind.operator_class}"
    with snip.database.session() as conn, explained(f"index owner {vectors.owner_id}"):
        _limit_workers(conn, leaf)
        _make_room(conn, vectors.vectors * kind.build_bytes)
        conn.execute(
            f"CREATE INDEX CONCURRENTLY {name} ON snip.{leaf} USING {kind.method} ({column})"
            f" WITH ({kind.options(vectors.vectors)}) WHERE {vectors.where}{outside_sql(crowds)}"
        )
    return OwnIndex(kind_name, name, crowds.tobytes())


def drop_index(snip: Snip, name: str) -> None:
    with snip.database.session() as conn, explained(f"drop the index {name}"):
        conn.execute(f"DROP INDEX CONCURRENTLY IF EXISTS snip.{name}")
