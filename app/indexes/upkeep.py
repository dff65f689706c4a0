"""Brings an owner's storage into shape after a load."""

from collections.abc import Collection

from app.context import Snip
from app.database.connection import id_array


def settle(snip: Snip, owner_ids: Collection[int]) -> None:
    """Vacuums, so that bit scans read the index alone, and indexes owners that have grown large."""
    with snip.database.session() as conn:
        large = conn.execute(
            "SELECT owner_id, model_id FROM snip.vector_sets"
            f" WHERE owner_id = ANY({id_array(owner_ids)}) AND vectors > %s AND index_kind IS NULL",
            [snip.settings.index_threshold],
        ).fetchall()
        conn.execute(
            "VACUUM (ANALYZE, SKIP_LOCKED) snip.links, snip.postings, snip.backlog, snip.passages"
        )
        for owner_id, model_id in large:
            where = f"owner_id = {owner_id} AND model_id = {model_id}"
            [(leaf,)] = conn.execute(
                f"SELECT tableoid::regclass::text FROM snip.passages WHERE {where} LIMIT 1"
            )
            quantize, operators = map(
                snip.database.qualified, ["binary_quantize", "bit_hamming_ops"]
            )
            conn.execute(
                f"CREATE INDEX CONCURRENTLY ON {leaf}"
                f" USING hnsw (({quantize}(embedding)::bit(768)) {operators}) WHERE {where}"
            )
            conn.execute(f"UPDATE snip.vector_sets SET index_kind = 'hnsw-bits' WHERE {where}")


def drop_owner_indexes(snip: Snip, owner_id: int) -> None:
    with snip.database.session() as conn:
        names = conn.execute(
            "SELECT indexname FROM pg_indexes WHERE schemaname = 'snip' AND indexdef LIKE %s",
            [f"%(owner_id = {owner_id})%"],
        ).fetchall()
        for (name,) in names:
            conn.execute(f"DROP INDEX CONCURRENTLY snip.{name}")
