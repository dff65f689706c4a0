"""What fusion and the gate know about a query and its candidates."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Column = NDArray[np.float64]


class Reading(NamedTuple):
    """What kind of text the query is."""

    words: int = 2  # that carry it
    nonsense: float = 0  # the share of them that nobody knows
    has_code: bool = False
    illegible: bool = False  # in a script that the model cannot read


class Evidence(NamedTuple):
    """One value for each candidate."""

    links: NDArray[np.int32]
    bm25: Column
    coverage: Column  # the share of the query's weight that its words hold
    similarity: Column  # NaN for a link that has no vector
    strength: Column  # the similarity on the model's own scale
