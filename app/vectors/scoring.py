"""Exact scores for one query's candidates, whichever plan found them."""

import math
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.database.connection import Connection, id_list
from app.database.masks import Mask, restriction_sql
from app.vectors.sets import VectorSet
from app.vectors.signs import Signs, as_words

_SURE_PLACES = 10  # the places that must be right
_SAFE_GAP = 1.9  # times 1 / √dimensions, which is about how far signs err
SAME_SCORE = 1e-3  # as of one text that was embedded on different hardware
# The cosine of a vector and its own signs is about 0.8 with any model, and less if it is sparse.
_LEAST_LIKENESS = 0.55
_FEWEST_SIGNS = 256  # a vector with fewer is judged as if the rest were zeros

Vector = NDArray[np.float32]

# How many signs differ. As a subquery, the query's own are worked out once and not for each row.
HAMMING = "bits <~> (SELECT binary_quantize(%(vector)b))"
# Vectors have unit length, so the inner product is the cosine.
DISTANCE = "embedding <#> %(vector)b"
_SCORED = f"link_id, number, 0 AS signs, {DISTANCE} AS distance"
# Two arrays of 8-byte values are quicker to build and to read than rows, or than joined bytes.
_PACKED = """(SELECT
        array_send(array_agg((link_id::int8 << 32) + (number::int4 << 16) + signs))
        || array_send(array_agg(distance))
    FROM ({}) AS found)"""
_ARRAY_HEADER = 20
_KEY = np.dtype([("size", ">i4"), ("link", ">i4"), ("number", ">i2"), ("signs", ">i2")])
_DISTANCE = np.dtype([("size", ">i4"), ("distance", ">f8")])


class Rows(NamedTuple):
    """Scored passages."""

    links: list[int]
    numbers: list[int]
    signs: NDArray[np.int16]  # that differ from the query's, if the statement counted them
    similarities: NDArray[np.float64]


def _unpacked(packed: bytes) -> Rows:
    half = len(packed) // 2
    keys = np.frombuffer(packed[_ARRAY_HEADER:half], _KEY)
    distances = np.frombuffer(packed[half + _ARRAY_HEADER :], _DISTANCE)["distance"]
    return Rows(keys["link"].tolist(), keys["number"].tolist(), keys["signs"], -distances)


class Allowed(NamedTuple):
    """What a filter lets through."""

    mask: Mask
    share: float  # of the owner's links


def mean_and_deviation(values: NDArray[np.float64]) -> tuple[float, float]:
    """In a fifth of the time that NumPy's own take for a hundred values."""
    mean = math.fsum(values.tolist()) / len(values)
    offsets = values - mean
    return mean, math.sqrt(offsets @ offsets / len(values))


class Scorer:
    """Gathers the scored passages. The links in `also` are scored in the first round trip."""

    def __init__(
        self,
        conn: Connection,
        vectors: VectorSet,
        vector: Vector,
        allowed: Allowed | None,
        also: Collection[int],
    ) -> None:
        self.conn, self.vectors, self.vector, self.also = conn, vectors, vector, also
        self.signs = as_words(vector > 0)
        self.mask = allowed.mask if allowed else None
        self.share = min(allowed.share, 1) if allowed else 1
        self.source = f"FROM snip.passages WHERE {vectors.where}"
        self.by_link: dict[int, float] = {}  # the similarity of its best passage
        self._by_passage: dict[tuple[int, int], float] = {}
        self._dimensions = int(np.count_nonzero(vector)) or 1
        self.angle = math.pi / self._dimensions  # to expect for each sign that differs

    @cached_property
    def _filter(self) -> tuple[str, bytes]:
        return restriction_sql(self.mask, "link_id")

    @property
    def restriction(self) -> str:
        """The filter as a condition to append, for a statement that gets `parameters`."""
        return self._filter[0]

    @property
    def parameters(self) -> dict[str, object]:
        return {"vector": self.vector, "bitmap": self._filter[1]}

    def score(self, *selects: str, **parameters: object) -> list[Rows]:
        """Runs statements that select link_id, number, signs and distance, in one round trip.

        They get the query's vector and these parameters.
        """
        parameters["vector"] = self.vector
        asked = len(selects)
        if self.also:
            selects += (f"SELECT {_SCORED} {self.source} AND link_id = ANY(%(also)s::int[])",)
            parameters["also"], self.also = id_list(self.also), ()
        statement = f"SELECT {', '.join(map(_PACKED.format, selects))}"
        [row] = self.conn.execute(statement, parameters, binary=True)
        found, by_link = [_unpacked(packed or b"") for packed in row], self.by_link
        for links, numbers, _, similarities in found:
            scores = similarities.tolist()
            self._by_passage.update(zip(zip(links, numbers, strict=True), scores, strict=True))
            for link, score in zip(links, scores, strict=True):
                if by_link.setdefault(link, score) < score:
                    by_link[link] = score
        return found[:asked]

    def each_of(self, passages: str) -> str:
        """LATERAL with OFFSET 0 stays one probe for each, whatever the statistics say."""
        return f"""SELECT scored.* FROM {passages} AS near (link_id, number),
            LATERAL (SELECT {_SCORED} {self.source}
                AND link_id = near.link_id AND number = near.number OFFSET 0) AS scored"""

    def _known(self, passages: Iterable[tuple[int, int]]) -> NDArray[np.float64]:
        return np.fromiter(map(self._by_passage.get, passages, repeat(np.nan)), float)

    def similarities(
        self, links: NDArray[np.int32], numbers: NDArray[np.int16]
    ) -> NDArray[np.float64]:
        """Scores the passages that have no score yet. NaN for one that has gone."""
        passages = list(zip(links.tolist(), numbers.tolist(), strict=True))
        due = [passage for passage in passages if passage not in self._by_passage]
        # Most links have one passage, and whole links are found in one pass over the index.
        self.also = whole = {*self.also, *[link for link, number in due if not number]}
        if later := [passage for passage in due if passage[0] not in whole]:
            self.score(
                self.each_of("unnest(%(links)s::int[], %(numbers)s::int2[])"),
                links=id_list(link for link, _ in later),
                numbers=id_list(number for _, number in later),
            )
        elif whole:
            self.score()
        return self._known(passages)

    def are_copies(self, signs: Signs) -> bool:
        """Whether those of these passages that have a score all have the same."""
        scores = self._known(zip(signs.links.tolist(), signs.numbers.tolist(), strict=True))
        return not np.fmax.reduce(scores) - np.fmin.reduce(scores) > SAME_SCORE

    def is_like_its_signs(self) -> bool:
        """Not a query whose weight lies in a few dimensions, as signs count all of them alike."""
        weight = float(self.vector @ np.sign(self.vector))
        return weight >= _LEAST_LIKENESS * math.sqrt(max(self._dimensions, _FEWEST_SIGNS))

    def bar(self) -> float:
        """The similarity that a link needs to take one of the first places."""
        return min(sorted(self.by_link.values())[-_SURE_PLACES:], default=-1)

    def is_near_nothing(self) -> bool:
        """Whether the first places are no nearer than random vectors', and lost in signs' error."""
        one_in = max(self.vectors.vectors * self.share / _SURE_PLACES, 1)
        return self.bar() < math.sqrt(2 * math.log(one_in) / self._dimensions)

    def is_out_of_the_running(self, signs: int) -> bool:
        """Whether a vector that differs in this many signs is unlikely to reach the bar."""
        expected = math.cos(min(signs * self.angle, math.pi))
        return expected + _SAFE_GAP / math.sqrt(self._dimensions) <= self.bar()
