"""The relevance gate: whether a candidate is worth showing at all.

A candidate's relevance is how far its strength (see scale.py) clears what chance would reach. The
more of the query's words it holds, the less it has to clear.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.keywords.bm25 import idf
from app.search.evidence import Evidence, Reading

DEFAULT_THRESHOLD = 0.0

_LOWEST_FLOOR = 0.3
_FLOOR_OF_ONE_LINK = 0.12
_FLOOR_PER_TENFOLD = 0.155  # among more links, chance finds a closer one
_FLOOR_PER_WORD = 0.06  # one word is often said another way; four in a row seldom are
_NONSENSE_FLOOR = 1.0
_ILLEGIBLE_FLOOR = 1.2
_ENOUGH_COVERAGE = 0.7
_ENOUGH_COVERAGE_IF_ILLEGIBLE = 0.15
_SHARE_OF_BEST = 0.45
_NEVER_NOISE = 0.8


def floor_for(links: int, reading: Reading) -> float:
    """The strength that a link needs if it holds none of the query's words."""
    return (
        max(_LOWEST_FLOOR, _FLOOR_OF_ONE_LINK + _FLOOR_PER_TENFOLD * math.log10(max(links, 1)))
        + _FLOOR_PER_WORD * min(max(reading.words - 2, -1), 2)
        + _NONSENSE_FLOOR * reading.nonsense
        + _ILLEGIBLE_FLOOR * reading.illegible
    )


class Gate(NamedTuple):
    links: int  # that the search may see
    reading: Reading
    threshold: float
    min_similarity: float | None  # the caller's own rule, which replaces the gate's
    words_count: bool  # whether holding every word outweighs `min_similarity`

    def relevance(self, evidence: Evidence) -> NDArray[np.float64]:
        coverage = evidence.coverage
        by_meaning = evidence.strength - floor_for(self.links, self.reading) * (1 - coverage)
        enough = _ENOUGH_COVERAGE_IF_ILLEGIBLE if self.reading.illegible else _ENOUGH_COVERAGE
        # No one word scores its whole idf, so this takes several that seldom meet by chance.
        beyond_chance = evidence.bm25 * (1 - self.reading.nonsense) >= idf(1, self.links)
        by_words = np.where((coverage >= enough) | beyond_chance, coverage, -np.inf)
        # A link with no vector yet has only its words to show.
        return np.where(np.isnan(by_meaning), coverage, np.maximum(by_meaning, by_words))

    def passes(self, evidence: Evidence, best_strength: float) -> NDArray[np.bool_]:
        has_every_word = evidence.coverage == 1
        if self.min_similarity is None:
            # Far below the best hit, a link that only just clears chance is still noise.
            trailing = min(_SHARE_OF_BEST * best_strength, _NEVER_NOISE)
            keeps_up = ~(evidence.strength + evidence.coverage < trailing)
            relevant = self.relevance(evidence) >= self.threshold
            return np.asarray(has_every_word | (relevant & (keeps_up | self.reading.illegible)))
        is_near = (evidence.similarity >= self.min_similarity) | (self.min_similarity <= -1)
        return np.asarray(is_near | (has_every_word & self.words_count))
