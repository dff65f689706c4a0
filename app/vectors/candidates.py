"""Orders passages by an estimate from their signs, which the query's own values weigh."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app import limits
from app.vectors.scoring import Vector
from app.vectors.signs import Signs, as_words, differences

_DIGITS = np.array([[8], [4], [2], [1]], np.uint8)
_STEP = 0.4  # between the query's 16 levels, in its standard deviations
_LEAST_VARIETY = 10  # different estimates, to tell how far they err
_MIXERS = np.random.default_rng(0).integers(2**63, size=limits.DIMENSIONS // 64, dtype=np.uint64)

Places = NDArray[np.intp]


def estimates(vector: Vector, signs: Signs) -> NDArray[np.int16]:
    """In proportion to the query's product with vectors of 1 and -1.

    The query is rounded to four binary digits, and each digit is compared as signs are.
    """
    used = np.count_nonzero(vector)  # a smaller model's vectors end in zeros
    levels = (np.ceil(vector * (used**0.5 / _STEP)).clip(-7, 8) + 7).astype(np.uint8)
    counts = differences(as_words(levels & _DIGITS), signs.words).view(np.int16)
    unrelated = 7 * len(vector) + used // 2  # the sum to expect by chance
    return np.asarray(unrelated - (counts * _DIGITS).sum(axis=0, dtype=np.int16))


class Candidates(NamedTuple):
    signs: Signs
    order: Places  # of those signs, best estimate first
    estimates: NDArray[np.int16]  # in that order
    crowds: list[Places]  # among the signs: the copies that are kept of each much-used vector

    def keys(self, places: slice | Places) -> tuple[NDArray[np.int32], NDArray[np.int16]]:
        rows = self.order[places]
        return self.signs.links[rows], self.signs.numbers[rows]

    def first_with(self, links: int) -> int:
        """How many it takes to have this many links, and enough different estimates."""
        taken, seen = 0, set[int]()
        while len(seen) < links and taken < len(self.order):
            more = self.signs.links[self.order[taken : taken + links - len(seen)]].tolist()
            seen.update(more)
            taken += len(more)
        [changes] = (self.estimates[1:] != self.estimates[:-1]).nonzero()
        varied = changes[_LEAST_VARIETY] + 1 if len(changes) > _LEAST_VARIETY else len(self.order)
        return max(taken, int(varied))

    def least_alike(self, among: int, count: int) -> Places:
        """The places of those of the first `among` that differ most from the very first."""
        apart = differences(self.signs.words[:, self.order[:1]], self.signs.words)
        return np.argsort(apart[self.order[:among]], kind="stable")[-count:]


def _crowds(signs: Signs, least: int) -> list[Places]:
    """Each group of more than `least` passages with the same signs."""
    fingerprints = (_MIXERS | 1) @ signs.words
    _, sizes = np.unique(fingerprints, return_counts=True)
    grouped, is_crowd = fingerprints.argsort(kind="stable"), sizes > least
    ends = sizes.cumsum()[is_crowd]
    return [grouped[end - size : end] for end, size in zip(ends, sizes[is_crowd], strict=True)]


def candidates_among(signs: Signs, vector: Vector, copies: int) -> Candidates:
    """Of the links that share one vector, only the first `copies` can be of use, and are kept."""
    guesses = estimates(vector, signs)
    order = (-guesses).argsort(kind="stable")
    guesses = guesses[order]
    if not (guesses[copies:] == guesses[:-copies]).any():
        return Candidates(signs, order, guesses, [])
    is_kept, crowds = np.ones(len(order), bool), _crowds(signs, copies)
    for rows in crowds:
        is_kept[rows] = np.cumsum(np.diff(signs.links[rows], prepend=-1) > 0) <= copies
    kept = is_kept[order]
    return Candidates(signs, order[kept], guesses[kept], [rows[is_kept[rows]] for rows in crowds])
