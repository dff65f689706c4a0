"""The relevance gate: whether a candidate is worth showing at all."""

import math
from typing import NamedTuple

from app.search.state import State


class Gate(NamedTuple):
    floor: float  # the similarity that a link needs if it holds none of the query's words
    words_count: bool  # whether holding some of them lowers the floor

    def passes(self, similarity: float | None, coverage: float) -> bool:
        if self.floor <= -1:
            return True
        if similarity is None:
            return coverage > 0
        if not self.words_count:
            return similarity >= self.floor
        return coverage >= 0.8 or similarity >= self.floor * (1 - coverage)


OPEN = Gate(-1, False)


def default_gate(state: State, *, gibberish: bool) -> Gate:
    floor = max(0.22, 0.03 + 0.095 * math.log10(state.owner.links))
    return Gate(floor + 0.25 * gibberish, True)
