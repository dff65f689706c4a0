"""Vectors' signs, 96 bytes for each, and the copy of them that a process keeps in memory.

A write gives each block of link ids that it touches a new random stamp in `vector_sets`. A search
sees the stamps of its own snapshot, and reads again only the blocks whose copy has another.
"""

import secrets
import threading
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from app import limits
from app.database.connection import Connection
from app.database.masks import Mask
from app.vectors.sets import VectorSet

BLOCK_LINKS = 4096
_BYTES = limits.DIMENSIONS // 8
_SENT = ">i4", ">i2", f"({4 + _BYTES},)u1"  # bits come after their count
_LOCKS = 64
_PATIENCE_SECONDS = 0.25  # with another search's read, which may hang
_BEYOND = limits.DIMENSIONS + 1
_AT_ONCE = 8_192  # vectors, whose working copy then stays in the processor's cache

# A column for each vector, so that NumPy's loops run along many vectors and not along 12 words.
Words = NDArray[np.uint64]


class Signs(NamedTuple):
    links: NDArray[np.int32]
    numbers: NDArray[np.int16]  # of passages
    words: Words

    def part(self, rows: NDArray[np.intp]) -> "Signs":
        return Signs(self.links[rows], self.numbers[rows], self.words.take(rows, axis=1))


def as_words(is_set: NDArray[np.bool_ | np.uint8]) -> Words:
    """A vector's signs as a column; or a stack of columns, for a row of signs each."""
    return np.packbits(is_set, axis=-1).view(np.uint64)[..., None]


def differences(pattern: Words, words: Words) -> NDArray[np.uint16]:
    """In how many signs each vector differs from the pattern, or from each in a stack of them."""
    parts = [
        np.bitwise_count(words[:, first : first + _AT_ONCE] ^ pattern).sum(-2, np.uint16)
        for first in range(0, words.shape[1] or 1, _AT_ONCE)
    ]
    return np.concatenate(parts, axis=-1)


def closest(
    signs: Signs, pattern: Words, most: int, mask: Mask | None = None
) -> tuple[Signs, int | None]:
    """Fewer than `most` that differ least from the pattern, with no tie split.

    Also the count of differences that they all stay under, or None if none was left out.
    """
    counts = differences(pattern, signs.words)
    if mask is not None:
        # Ids past the mask are of links newer than it.
        is_allowed = np.append(mask, False).take(signs.links, mode="clip")
        counts = np.where(is_allowed, counts, _BEYOND)
    reach = int(np.partition(counts, most - 1)[most - 1]) if len(counts) >= most else _BEYOND
    return signs.part((counts < reach).nonzero()[0]), None if reach == _BEYOND else reach


def read_signs(
    conn: Connection, source: str, parameters: Mapping[str, object] | None = None
) -> Signs:
    """Of the passages that a FROM clause gives, in the order of their keys."""
    [row] = conn.execute(
        f"""SELECT string_agg(int4send(link_id), ''), string_agg(int2send(number), ''),
                string_agg(bit_send(bits), '')
            FROM (SELECT link_id, number, bits {source}) AS chosen""",
        parameters,
        binary=True,
        prepare=False,
    )
    links, numbers, bits = (
        np.frombuffer(packed or b"", form) for packed, form in zip(row, _SENT, strict=True)
    )
    order = np.argsort(links.astype(np.int64) << 16 | numbers, kind="stable")
    words = np.ascontiguousarray(bits[order, 4:].view(np.uint64).T)
    return Signs(links[order].astype(np.int32), numbers[order].astype(np.int16), words)


def new_stamps(link_ids: Iterable[int]) -> dict[str, str]:
    """Random, so that no rollback, restore or new owner of the same id can bring one back."""
    return dict.fromkeys((str(link // BLOCK_LINKS) for link in link_ids), secrets.token_hex(6))


class _Copy(NamedTuple):
    stamps: Mapping[str, str]
    signs: Signs


_NOTHING_YET = _Copy(
    {}, Signs(np.empty(0, np.int32), np.empty(0, np.int16), np.empty(0, np.uint64))
)


def _renewed(conn: Connection, vectors: VectorSet, old: _Copy) -> _Copy:
    blocks: list[Sequence[NDArray[Any]]] = []
    for block in sorted(vectors.stamps, key=int):
        first, end = int(block) * BLOCK_LINKS, (int(block) + 1) * BLOCK_LINKS
        if old.stamps.get(block) == vectors.stamps[block]:
            bounds = old.signs.links.searchsorted(np.array([first - 1, end - 1], np.int32), "right")
            blocks.append([column[..., slice(*bounds)] for column in old.signs])
        else:
            these = f"{vectors.where} AND link_id >= {first} AND link_id < {end}"
            blocks.append(read_signs(conn, f"FROM snip.passages WHERE {these}"))
    return _Copy(
        vectors.stamps, Signs(*(np.concatenate(each, -1) for each in zip(*blocks, strict=True)))
    )


def _size(vectors: int) -> int:
    return 1_000 + vectors * (4 + 2 + _BYTES)


class SignCache:
    """Holds the signs of the owners that were searched last. Thread-safe."""

    def __init__(self, size: int) -> None:
        self._copies: LRUCache[tuple[int, int], _Copy] = LRUCache(
            size, lambda copy: _size(len(copy.signs.links))
        )
        self._lock = threading.Lock()
        # So that searches that come together read an owner once.
        self._reading = [threading.Lock() for _ in range(_LOCKS)]

    def of(self, conn: Connection, vectors: VectorSet) -> Signs | None:
        """None if they would take over half of the cache, or do not add up to their count.

        None the first time too: reading them costs a few scans, and many owners search once. And
        None rather than a long wait for another search that is reading.
        """
        if not vectors.stamps or 2 * _size(vectors.vectors) > self._copies.maxsize:
            return None
        key = vectors.owner_id, vectors.model_id
        with self._lock:
            if (copy := self._copies.get(key)) is None:
                self._copies[key] = _NOTHING_YET
        if copy and copy.stamps != vectors.stamps:
            copy = self._renew(conn, vectors, key)
        return copy.signs if copy and len(copy.signs.links) == vectors.vectors else None

    def _renew(self, conn: Connection, vectors: VectorSet, key: tuple[int, int]) -> _Copy | None:
        reading = self._reading[hash(key) % _LOCKS]
        if not reading.acquire(timeout=_PATIENCE_SECONDS):
            return None
        try:
            with self._lock:
                copy = self._copies.get(key, _NOTHING_YET)
            if copy.stamps != vectors.stamps:
                copy = _renewed(conn, vectors, copy)
                with self._lock, suppress(ValueError):  # it is larger than was counted
                    self._copies[key] = copy
            return copy
        finally:
            reading.release()


@cache
def sign_cache(megabytes: int) -> SignCache:
    """The process's one cache."""
    return SignCache(megabytes * 2**20)
