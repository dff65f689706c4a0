"""Owners' indexes as Postgres's catalogue shows them. An index's name says what it is."""

import re
import secrets
from collections.abc import Collection
from typing import NamedTuple

from app.database.connection import Connection, id_array
from app.database.distribution import rows_on_workers, without_shard

_NAME = re.compile(r"near_(n?\d+)_(\d+)_([a-z_]+)_(\d+)_[0-9a-f]{4}(_c)?")
_BUILD = re.compile(r"CREATE INDEX CONCURRENTLY (\w+) ON snip\.(\w+) ")

_SHARD_BUILDS = f"""SELECT {without_shard("relname")} AS name, phase,
        blocks_done::float / nullif(blocks_total, 0) AS done
    FROM pg_stat_progress_create_index JOIN pg_class ON oid = index_relid
    WHERE datname = current_database() ORDER BY blocks_total"""


class Index(NamedTuple):
    name: str
    owner_id: int
    model_id: int
    kind: str
    built_for: int  # the number of vectors when it was built
    valid: bool
    omits_crowds: bool


class Build(NamedTuple):
    """A build that Postgres is running, whether or not the process that began it is alive."""

    name: str  # of the index
    leaf: str
    phase: str
    done: float | None  # of this phase, from 0 to 1


def new_name(owner_id: int, model_id: int, kind: str, vectors: int, omits_crowds: bool) -> str:
    owner = str(owner_id).replace("-", "n")
    name = f"near_{owner}_{model_id}_{kind.replace('-', '_')}_{vectors}_{secrets.token_hex(2)}"
    return name + "_c" * omits_crowds


def read_indexes(conn: Connection) -> list[Index]:
    """Oldest first."""
    rows = conn.execute(
        "SELECT relname, indisvalid FROM pg_class JOIN pg_index ON indexrelid = oid"
        " WHERE relnamespace = 'snip'::regnamespace AND relname LIKE 'near\\_%' ORDER BY oid"
    )
    return [
        Index(name, int(owner), int(m[2]), m[3].replace("_", "-"), int(m[4]), valid, bool(m[5]))
        for name, valid in rows.fetchall()
        if (m := _NAME.fullmatch(name))
        for owner in [m[1].replace("n", "-")]
    ]


def read_builds(conn: Connection) -> list[Build]:
    rows = conn.execute(
        """SELECT query, coalesce(phase, 'building'), blocks_done::float / nullif(blocks_total, 0)
            FROM pg_stat_activity AS activity LEFT JOIN pg_stat_progress_create_index USING (pid)
            WHERE activity.datname = current_database() AND state = 'active'
                AND backend_type = 'client backend' AND query LIKE 'CREATE INDEX CONCURRENTLY %'"""
    )
    builds = [(m, progress) for query, *progress in rows.fetchall() if (m := _BUILD.match(query))]
    on_shards = rows_on_workers(conn, _SHARD_BUILDS) if builds else []
    of_shard = {name: progress for name, *progress in on_shards}
    return [Build(m[1], m[2], *of_shard.get(m[1], progress)) for m, progress in builds]


def index_bytes(conn: Connection, name: str) -> int:
    """On Citus, of all its shards."""
    # Citus's own function fails while a shard lacks the index, as during a build.
    select = f"""SELECT pg_relation_size(oid) FROM pg_class
        WHERE relnamespace = 'snip'::regnamespace AND starts_with(relname, '{name}')"""
    return sum(size or 0 for (size,) in (*conn.execute(select), *rows_on_workers(conn, select)))


def leaves_of(conn: Connection, owner_ids: Collection[int]) -> list[str]:
    """The partitions of the passages table that hold these owners."""
    rows = conn.execute(
        f"""SELECT 'passages_' || remainder
            FROM (SELECT count(*)::integer AS modulus FROM pg_inherits
                    WHERE inhparent = 'snip.passages'::regclass) AS partitions,
                generate_series(0, modulus - 1) AS remainder
            WHERE EXISTS (SELECT FROM unnest({id_array(owner_ids)}::bigint[]) AS owner WHERE
                satisfies_hash_partition('snip.passages'::regclass, modulus, remainder, owner))"""
    )
    return [row[0] for row in rows.fetchall()]
