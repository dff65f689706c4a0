"""LanceDB's hybrid search: a full-text index, IVF_HNSW_SQ, and a prefilter on an indexed owner."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import lancedb
import pyarrow as pa
from lancedb.index import FTS, Bitmap, HnswSq

from benchmarks.peers.interface import Hits, Row, Vectors


class Lance:
    efforts = 20, 40, 70, 100, 150, 200, 300, 500, 1_000  # `ef`

    def __init__(self, folder: str) -> None:
        self._database = lancedb.connect(folder)

    @cached_property
    def _table(self) -> Any:
        return self._database.open_table("links")

    def load(self, rows: Sequence[Row], vectors: Vectors) -> None:
        columns = dict(zip(Row._fields, zip(*rows, strict=True), strict=True))
        vector = pa.FixedSizeListArray.from_arrays(pa.array(vectors.ravel()), vectors.shape[1])
        table = self._database.create_table(
            "links", pa.table({**columns, "vector": vector}), mode="overwrite"
        )
        table.create_index("vector", config=HnswSq(distance_type="cosine"))
        table.create_index("owner_id", config=Bitmap())
        table.create_index("text", config=FTS())

    @staticmethod
    def _run(query: Any, owner_id: int, effort: int) -> Hits:
        tuned = query.distance_type("cosine").ef(effort).refine_factor(2).limit(10)
        hits: Hits = (
            tuned.where(f"owner_id = {owner_id:d}", prefilter=True)
            .select(["code", "url", "text"])
            .to_list()
        )
        return hits

    def hybrid(self, owner_id: int, text: str, vector: Vectors, effort: int) -> Hits:
        return self._run(
            self._table.search(query_type="hybrid").vector(vector).text(text), owner_id, effort
        )

    def nearest(self, owner_id: int, vector: Vectors, effort: int) -> Hits:
        return self._run(self._table.search(vector), owner_id, effort)
