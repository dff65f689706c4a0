"""BM25 over postings, with one owner's statistics.

The label and the notes are each measured against their own average length (BM25F), so that long
notes do not drown a match in the title.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.keywords.postings import Entries

K1 = 1.0
B = 0.6
LABEL_UNIT = 0.5  # so that a word in the title counts twice one in the notes

LinkIds = NDArray[np.int32]
Scores = NDArray[np.float32]


class Statistics(NamedTuple):
    links: int
    label_length: int
    notes_length: int


class Matches(NamedTuple):
    """The links that hold one query word, in order of id, and what it scores in each."""

    links: LinkIds
    scores: Scores


def idf(links_with_word: int, links: int) -> float:
    return math.log(1 + (links - links_with_word + 0.5) / (links_with_word + 0.5))


def _frequency(entries: Entries, statistics: Statistics) -> Scores:
    total = np.zeros(len(entries), np.float32)
    fields = ("label", LABEL_UNIT, statistics.label_length), ("notes", 1, statistics.notes_length)
    for field, weight, all_lengths in fields:
        if all_lengths:
            norm = entries[f"{field}_length"] * np.float32(
                B * statistics.links / all_lengths / weight
            )
            norm += np.float32((1 - B) / weight)
            total += np.divide(entries[field], norm, out=norm)
    return total


def score_word(
    forms: Sequence[tuple[Entries, float]], statistics: Statistics, boost: float = 1
) -> Matches:
    """Scores one query word, which any of several weighted terms may stand for."""
    links = np.concatenate([entries["link"] for entries, _ in forms])
    frequency = np.concatenate([_frequency(e, statistics) * weight for e, weight in forms])
    if len(forms) > 1:
        order = links.argsort(kind="stable")
        links = links[order]
        is_first = np.ones(len(links), bool)
        is_first[1:] = links[1:] != links[:-1]
        [firsts] = is_first.nonzero()
        links, frequency = links[firsts], np.add.reduceat(frequency[order], firsts)
    frequency /= frequency + K1
    frequency *= boost * idf(len(links), statistics.links)
    return Matches(links, frequency)


def best_links(words: Sequence[Matches], depth: int, allowed: NDArray[np.bool_] | None) -> Matches:
    """The `depth` allowed links with the highest sums, best first, ties by id."""
    if not words:
        return Matches(np.empty(0, np.int32), np.empty(0, np.float32))
    totals = np.zeros(max(int(word.links[-1]) for word in words) + 1, np.float32)
    for word in words:
        np.add.at(totals, word.links, word.scores)
    if allowed is not None:
        totals *= allowed[: len(totals)]
    # Any one word's links give a bound that the best must reach, which spares sorting the rest.
    sample = totals[min(words, key=lambda word: (len(word.links) < depth, len(word.links))).links]
    bound = np.partition(sample, -depth)[-depth] if len(sample) >= depth else 0
    links = np.flatnonzero(totals >= bound if bound > 0 else totals > 0).astype(np.int32)
    scores = totals[links]
    if len(links) > depth:
        last = np.partition(scores, -depth)[-depth]
        best = np.concatenate(
            [np.flatnonzero(scores > last), np.flatnonzero(scores == last)[:depth]]
        )
        links, scores = links[best], scores[best]
    order = np.lexsort((links, -scores))[:depth]
    return Matches(links[order], scores[order])
