"""The passages table: a link's vectors, and each owner's count of them."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from app import limits
from app.database.connection import Connection, copy_rows, id_array, owner_sql
from app.vectors.sets import VectorSet
from app.vectors.signs import BLOCK_LINKS, new_stamps

Vectors = NDArray[np.float32]  # one row a passage
_COLUMNS = {
    "owner_id": "int8",
    "model_id": "int2",
    "link_id": "int4",
    "number": "int2",
    "embedding": "vector",
}


class Embedded(NamedTuple):
    owner_id: int
    model_id: int
    link_id: int
    vectors: Vectors


def unit_vectors(values: Sequence[Sequence[float]] | Vectors, dimensions: int) -> Vectors:
    """Checks vectors that a user brings, and pads and scales them as the encoder does."""
    vectors = np.zeros((len(values), limits.DIMENSIONS), np.float64)
    for row, numbers in zip(vectors, values, strict=True):
        if len(numbers) != dimensions and (len(numbers) != len(row) or any(numbers[dimensions:])):
            raise ValueError(f"has {len(numbers)} dimensions, but the model has {dimensions}")
        row[: len(numbers)] = numbers
    if not np.isfinite(vectors).all():
        raise ValueError("holds NaN or an infinite number")
    largest = np.abs(vectors).max(axis=1, keepdims=True)
    if not largest.all():
        raise ValueError("is a zero vector")
    scaled = vectors / largest  # so that squaring cannot overflow
    lengths = np.linalg.norm(scaled, axis=1, keepdims=True)
    # What is already of unit length stays as it is, so that an export loads back bit for bit.
    is_unit = np.abs(lengths * np.minimum(largest, 2) - 1) < 1e-5
    return np.where(is_unit, vectors, scaled / lengths).astype(np.float32)


def _record(conn: Connection, passages: Iterable[Sequence[Any]], change: int) -> None:
    """Counts and stamps passages that came or went, each given as owner, model and link."""
    link_ids = defaultdict(list)
    for owner_id, model_id, link_id, *_ in passages:
        link_ids[owner_id, model_id].append(link_id)
    if rows := ",".join(
        f"({owner_id:d}, {model_id:d}, {change * len(ids)}, '{json.dumps(new_stamps(ids))}')"
        for (owner_id, model_id), ids in sorted(link_ids.items())
    ):
        conn.execute(
            "INSERT INTO snip.vector_sets AS old (owner_id, model_id, vectors, stamps)"
            f" VALUES {rows} ON CONFLICT (owner_id, model_id) DO UPDATE"
            " SET vectors = old.vectors + excluded.vectors, stamps = old.stamps || excluded.stamps"
        )


def recount(conn: Connection, owner_id: int, model_id: int) -> None:
    """Makes the count and the stamps anew. The owner must be locked."""
    where = VectorSet(owner_id, model_id).where
    blocks = conn.execute(
        f"SELECT min(link_id), count(*) FROM snip.passages WHERE {where}"
        f" GROUP BY link_id / {BLOCK_LINKS}"
    ).fetchall()
    conn.execute(
        "INSERT INTO snip.vector_sets (owner_id, model_id, vectors, stamps) VALUES (%s, %s, %s, %s)"
        " ON CONFLICT (owner_id, model_id)"
        " DO UPDATE SET vectors = excluded.vectors, stamps = excluded.stamps",
        [owner_id, model_id, sum(dict(blocks).values()), json.dumps(new_stamps(dict(blocks)))],
    )


def insert_vectors(conn: Connection, links: Sequence[Embedded]) -> None:
    """For links that have none for that model. The owners must be locked."""
    rows = [(*link[:3], number, row) for link in links for number, row in enumerate(link.vectors)]
    copy_rows(conn, "snip.passages", _COLUMNS, rows)
    _record(conn, rows, 1)


def delete_vectors(
    conn: Connection, owner_id: int, model_ids: Collection[int], link_ids: Collection[int]
) -> None:
    """The owner must be locked."""
    deleted = conn.execute(
        f"DELETE FROM snip.passages WHERE {owner_sql(owner_id)}"
        f" AND model_id = ANY({id_array(model_ids)}) AND link_id = ANY({id_array(link_ids)})"
        " RETURNING owner_id, model_id, link_id"
    )
    _record(conn, deleted.fetchall(), -1)


def read_vectors(
    conn: Connection, owner_id: int, model_id: int, link_ids: Collection[int]
) -> dict[int, Vectors]:
    by_link = defaultdict(list)
    for link_id, vector in conn.execute(
        f"SELECT link_id, embedding FROM snip.passages WHERE {owner_sql(owner_id)}"
        f" AND model_id = {model_id:d} AND link_id = ANY({id_array(link_ids)})"
        " ORDER BY link_id, number",
        binary=True,
    ):
        by_link[link_id].append(vector.to_numpy())
    return {link_id: np.array(rows, np.float32) for link_id, rows in by_link.items()}
