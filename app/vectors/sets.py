"""One owner's vectors for one model, as a row of `vector_sets` describes them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from app.database.connection import Connection, owner_sql

# The mean cosine of an owner's vectors is under 0.2 with most models, and 0.8 with E5.
NARROW_COSINE = 0.45
_SAMPLE = 32


class OwnIndex(NamedTuple):
    """The index that searches are to use."""

    kind: str
    name: str
    crowds: bytes = b""  # that it leaves out


class VectorSet(NamedTuple):
    owner_id: int
    model_id: int
    vectors: int = 0
    candidates: int | None = None
    stamps: Mapping[str, str] = {}  # see signs.py
    own_index: OwnIndex | None = None

    @property
    def where(self) -> str:
        return f"{owner_sql(self.owner_id)} AND model_id = {self.model_id:d}"


COLUMNS = "vectors, candidates, stamps, index_kind, index_name, crowds"


def vector_set(owner_id: int, model_id: int, row: tuple[Any, ...]) -> VectorSet:
    """From a row of `COLUMNS`, which is all NULL until the owner's first vector is stored."""
    vectors, candidates, stamps, kind, name, crowds = row
    index = OwnIndex(kind, name, crowds) if kind else None
    return VectorSet(owner_id, model_id, vectors or 0, candidates, stamps or {}, index)


def is_narrow(conn: Connection, vectors: VectorSet) -> bool:
    """Whether the vectors all point much the same way, so that their signs tell little apart."""
    source = f"FROM snip.passages WHERE {vectors.where}"
    [(length,)] = conn.execute(
        f"""SELECT vector_norm(avg(DISTINCT embedding))
            FROM (SELECT min(link_id) AS low, max(link_id) AS high {source}) AS ids,
                generate_series(low, high, (high - low) / {_SAMPLE} + 1) AS spot,
                LATERAL (SELECT embedding {source} AND link_id >= spot
                    ORDER BY link_id LIMIT 1) AS sample"""
    )
    return bool(length and length**2 > NARROW_COSINE)
