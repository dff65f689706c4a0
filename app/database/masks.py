"""A set of an owner's link ids, as NumPy holds it and as SQL tests it."""

import numpy as np
from numpy.typing import NDArray

from app.database.connection import id_array

Mask = NDArray[np.bool_]  # by link id

_MOST_LISTED = 5_000


def restriction_sql(mask: Mask | None, column: str) -> tuple[str, bytes]:
    """A condition to append, and the value of its `bitmap` parameter if it has one."""
    if mask is None:
        return "", b""
    if np.count_nonzero(mask) <= _MOST_LISTED:
        return f" AND {column} = ANY({id_array(np.flatnonzero(mask).tolist())})", b""
    # Ids past the mask are of links newer than it. They read the bit after it, which is clear.
    bitmap = np.packbits(mask, bitorder="little").tobytes() + b"\0"
    return f" AND get_bit(%(bitmap)b, least({column}, {len(mask)})) = 1", bitmap
