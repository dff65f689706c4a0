"""The usual pgvector recipe: a shared HNSW index with iterative scans, GIN, and RRF in SQL."""

from collections.abc import Sequence
from typing import Any

import psycopg
from pgvector.psycopg import register_vector
from psycopg.rows import dict_row
from psycopg_pool import ConnectionPool

from benchmarks.peers.interface import Hits, Row, Vectors

_NEAREST = """SELECT id, embedding <=> %(vector)b AS distance FROM recipe.links
    WHERE owner_id = %(owner)s ORDER BY distance LIMIT 20"""
_HYBRID = f"""
    WITH near AS MATERIALIZED ({_NEAREST}),
    worded AS (
        SELECT id, ts_rank_cd(words, query) AS score
        FROM recipe.links, plainto_tsquery('english', %(text)s) AS query
        WHERE owner_id = %(owner)s AND words @@ query ORDER BY score DESC LIMIT 20),
    ranks AS (
        SELECT id, rank() OVER (ORDER BY distance) FROM near
        UNION ALL SELECT id, rank() OVER (ORDER BY score DESC) FROM worded),
    fused AS (SELECT id, sum(1.0 / (60 + rank))::float AS score FROM ranks
        GROUP BY id ORDER BY score DESC LIMIT 10)
    SELECT code, url, text, score FROM fused JOIN recipe.links USING (id) ORDER BY score DESC"""


def _configure(conn: psycopg.Connection[Any]) -> None:
    register_vector(conn)
    conn.execute("SET hnsw.iterative_scan = relaxed_order")
    # A generic plan would take the shared index for small owners too, and lose their recall.
    conn.execute("SET plan_cache_mode = force_custom_plan")


class Recipe:
    efforts = 40, 100, 200, 300, 500, 750, 1_000  # `hnsw.ef_search`

    def __init__(self, url: str) -> None:
        self._efforts: dict[object, int] = {}  # what each connection is set to
        options = {"autocommit": True, "row_factory": dict_row}
        self._pool = ConnectionPool(
            url, kwargs=options, configure=_configure, min_size=1, max_size=16, open=True
        )

    def load(self, rows: Sequence[Row], vectors: Vectors) -> None:
        with self._pool.connection() as conn:
            conn.execute(
                f"""DROP SCHEMA IF EXISTS recipe CASCADE; CREATE SCHEMA recipe;
                CREATE TABLE recipe.links (
                    id bigserial PRIMARY KEY, owner_id bigint, code text, url text, text text,
                    embedding vector({vectors.shape[1]}),
                    words tsvector GENERATED ALWAYS AS (to_tsvector('english', text)) STORED);
                ALTER TABLE recipe.links ALTER embedding SET STORAGE PLAIN"""
            )
            columns = "owner_id, code, url, text, embedding"
            with conn.cursor().copy(f"COPY recipe.links ({columns}) FROM STDIN BINARY") as copy:
                copy.set_types(["int8", "text", "text", "text", "vector"])
                for row, vector in zip(rows, vectors, strict=True):
                    copy.write_row((*row, vector))
            for index in (
                "(owner_id)",
                "USING gin (words)",
                "USING hnsw (embedding vector_cosine_ops)",
            ):
                conn.execute(f"CREATE INDEX ON recipe.links {index}")
            conn.execute("VACUUM ANALYZE recipe.links")

    def _select(self, select: str, effort: int, **values: Any) -> Hits:
        with self._pool.connection() as conn:
            if self._efforts.get(conn) != effort:
                conn.execute(f"SET hnsw.ef_search = {effort:d}")
                self._efforts[conn] = effort
            return conn.execute(select, values).fetchall()

    def hybrid(self, owner_id: int, text: str, vector: Vectors, effort: int) -> Hits:
        return self._select(_HYBRID, effort, owner=owner_id, text=text, vector=vector)

    def nearest(self, owner_id: int, vector: Vectors, effort: int) -> Hits:
        select = f"""SELECT code FROM ({_NEAREST}) AS near JOIN recipe.links USING (id)
            ORDER BY distance + 0 LIMIT 10"""
        return self._select(select, effort, owner=owner_id, vector=vector)
