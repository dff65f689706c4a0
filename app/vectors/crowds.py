"""Crowds: vectors that hundreds of an owner's links share, as identical titles do.

An HNSW graph cannot hold them. They fill the search that places a new vector, and take no link
back to it: 4,000 copies left a tenth of 12,000 other vectors out of reach. So an index leaves its
crowds out, and a search looks their members up when it comes near one.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray

from app import limits
from app.database.connection import Connection

CROWD_COPIES = 256
MOST_CROWDS = 250  # an index's condition must fit a page of the catalogue
_SAMPLED = 8  # one link in so many
_CROWD = np.dtype([("bits", "u1", limits.DIMENSIONS // 8), ("first_link", ">i4")])
Crowds = NDArray[np.void]


def unpacked(crowds: bytes) -> Crowds:
    return np.frombuffer(crowds, _CROWD)


def find_crowds(conn: Connection, where: str, copies: int) -> Crowds:
    """Those of about this many copies or more, the largest first."""
    rows = conn.execute(
        f"""SELECT substr(bit_send(bits), 5) || int4send(min(link_id)) FROM snip.passages
            WHERE {where} AND hashint4(link_id) % {_SAMPLED} = 0
            GROUP BY bits HAVING count(*) >= {copies // _SAMPLED}
            ORDER BY count(*) DESC LIMIT {MOST_CROWDS}"""
    )
    return unpacked(b"".join(row[0] for row in rows.fetchall()))


def outside_sql(crowds: Crowds) -> str:
    """A condition to append, the same for an index and its queries."""
    if not len(crowds):
        return ""
    length = limits.DIMENSIONS.to_bytes(4)
    tags = b"".join(hashlib.sha256(length + bits.tobytes()).digest()[:8] for bits in crowds["bits"])
    return f" AND position(substr(sha256(bit_send(bits)), 1, 8) IN '\\x{tags.hex()}'::bytea) = 0"


def crowds_within(crowds: Crowds, vector: NDArray[np.float32], reach: float) -> Crowds:
    """Those that differ from the vector in at most `reach` signs, the nearest first."""
    distances = np.unpackbits(crowds["bits"] ^ np.packbits(vector > 0), axis=1).sum(axis=1)
    return crowds[np.argsort(distances, kind="stable")[: np.count_nonzero(distances <= reach)]]


def members_sql(crowd: np.void, where: str, most: int) -> str:
    """It starts where the crowd did, and reads what comes before only if that is too little."""
    members = f"""SELECT link_id, number FROM snip.passages
        WHERE {where} AND bits = X'{crowd["bits"].tobytes().hex()}' AND link_id"""
    first = int(crowd["first_link"])
    return f"(({members} >= {first}) UNION ALL ({members} < {first}) LIMIT {most})"
