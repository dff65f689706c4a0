"""What the comparison asks of a peer."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Hits = list[dict[str, Any]]


class Row(NamedTuple):
    owner_id: int
    code: str
    url: str
    text: str  # title, tags and notes: what Snip embeds


class Peer(Protocol):
    # How widely the vector index may be searched, cheapest first.
    efforts: Sequence[int]

    def load(self, rows: Sequence[Row], vectors: Vectors) -> None:
        """Stores the rows, and then builds every index."""

    def hybrid(self, owner_id: int, text: str, vector: Vectors, effort: int) -> Hits: ...

    def nearest(self, owner_id: int, vector: Vectors, effort: int) -> Hits:
        """The vector leg alone, with the settings that `hybrid` uses."""
