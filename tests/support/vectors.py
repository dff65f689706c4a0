"""Owners of any size, on made-up vectors that cluster by topic as real ones do."""

import numpy as np

from app.database.connection import owner_sql
from app.links.deleting import Delete, delete_links
from app.links.model import LinkInput
from app.links.writing import Supplied, Write, write_links

_world = np.random.default_rng(0)
_AXES = _world.normal(size=(48, 768))
_TOPICS = _world.normal(size=(60, 48))


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


def made_up(count, seed=1):
    chance = np.random.default_rng(seed)
    places = _TOPICS[chance.integers(len(_TOPICS), size=count)] + chance.normal(size=(count, 48))
    return unit(places @ _AXES + 3 * chance.normal(size=(count, 768)))


def store_vectors(snip, owner_id, vectors, first=0, **fields):
    """The links' codes count up from `first`, as their ids do in a new owner."""
    writes = [
        Write(
            owner_id,
            LinkInput(code=str(code), url="https://example.com/", title="link", **fields),
            Supplied(snip.settings.model, np.atleast_2d(rows)),
        )
        for code, rows in enumerate(vectors, first)
    ]
    assert {result.status for result in write_links(snip, writes)} <= {"created"}


def delete_codes(snip, owner_id, codes):
    delete_links(snip, [Delete(owner_id, ("", str(code))) for code in codes])


def sql(snip, statement, *parameters):
    with snip.database.transaction() as conn:
        cursor = conn.execute(statement, parameters or None)
        return cursor.fetchall() if cursor.description is not None else None


def indexes_of(snip, owner_id):
    """(oid, definition, is valid), found without the code under test."""
    return sql(
        snip,
        "SELECT indexrelid, pg_get_indexdef(indexrelid), indisvalid FROM pg_index"
        " WHERE replace(pg_get_expr(indpred, indrelid), '''', '') ~ %s",
        rf"{owner_sql(owner_id)}\M",
    )
