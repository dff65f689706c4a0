"""The scale benchmark's database: real links, and as many more as it takes, blended from them."""

import sys
import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from app.context import Snip
from app.indexes.upkeep import settle
from app.links.model import LinkInput
from app.links.writing import Supplied, Write, write_links
from app.owners.owner import read_owner
from app.text.passages import split_notes
from app.vectors.backlog import Priority
from app.vectors.passages import Vectors

# Owners 1, 2 and 5 hold only real links; 5 holds them all.
SIZES = {1: 100, 2: 10_000, 3: 100_000, 4: 500_000}
TINY, MEDIUM, HUGE, REAL = 1, 2, 4, 5
FIRST_INDEXED, INDEXED_OWNERS, INDEXED_SIZE = 100, 200, 300
FIRST_SMALL, SMALL_OWNERS = 1_000, 5_000
TOTAL = 1_000_000
HELD_OUT = 100  # one link in so many is never stored, so that its title can be a query

_BATCH = 4_000
_NEIGHBOURS = 16
_NEIGHBOURHOOD = 12_000
_START = datetime(2020, 1, 1, tzinfo=UTC)

Link = tuple[dict[str, Any], Vectors]


def read_links(path: Path) -> Iterator[Link]:
    """From `snip export --vectors`, or JSON Lines beside a .npy file with a row a passage."""
    matrix = np.load(beside) if (beside := path.with_suffix(".npy")).exists() else None
    row = 0
    with path.open("rb") as file:
        for link in map(orjson.loads, file):
            fields = {name: link.get(name) or "" for name in ("url", "title", "notes")}
            if matrix is None:
                vectors = np.array(link.get("vectors", []), np.float32)
            else:
                vectors = matrix[row : row + len(split_notes(fields["notes"]))]
                row += len(vectors)
            if len(vectors):
                yield fields | {"tags": link.get("tags") or []}, vectors
    if matrix is not None and row != len(matrix):
        sys.exit(f"{beside} has {len(matrix)} rows, but its links have {row} passages.")


def _neighbours(vectors: Vectors, chance: np.random.Generator) -> NDArray[np.intp]:
    """Each vector's nearest within a random part of them all, which is many times quicker."""
    found = np.empty((len(vectors), _NEIGHBOURS), np.intp)
    parts = max(1, len(vectors) // _NEIGHBOURHOOD)
    for part in np.array_split(chance.permutation(len(vectors)), parts):
        among = vectors[part].T
        for start in range(0, len(part), 1_000):
            some = part[start : start + 1_000]
            best = np.argpartition(vectors[some] @ among, -_NEIGHBOURS)[:, -_NEIGHBOURS:]
            found[some] = part[best]
    return found


def _spliced(first: str, second: str) -> str:
    head, tail = first.split(), second.split()
    return " ".join([*head[: (len(head) + 1) // 2], *tail[len(tail) // 2 :]])


def blends(real: Sequence[Link], chance: np.random.Generator) -> Iterator[Link]:
    """A real vector and three of its neighbours, with their titles spliced."""
    vectors = np.array([rows[0] for _, rows in real])
    neighbours = _neighbours(vectors, chance)
    while True:
        bases = chance.integers(len(real), size=_BATCH)
        others = neighbours[bases[:, None], chance.integers(_NEIGHBOURS, size=(_BATCH, 3))]
        weights = chance.uniform(0.2, 0.8, (_BATCH, 3, 1)).astype(np.float32)
        mixed = vectors[bases] + (weights * vectors[others]).sum(axis=1)
        mixed /= np.linalg.norm(mixed, axis=1, keepdims=True)
        for base, (second, third, _), vector in zip(bases, others, mixed, strict=True):
            fields = real[base][0]
            title = _spliced(fields["title"], real[second][0]["title"])
            notes = _spliced(fields["notes"][:300], real[third][0]["notes"][:300])
            yield fields | {"title": title, "notes": notes}, vector[None]


def _writes(owner_id: int, links: Iterator[Link], model: str) -> Iterator[Write]:
    for number, (fields, vectors) in enumerate(links):
        code, created_at = np.base_repr(36**5 + 7_919 * number, 36), _START + timedelta(0, number)
        link = LinkInput(**fields, code=code, created_at=created_at)
        yield Write(owner_id, link, Supplied(model, vectors))


def build(snip: Snip, paths: Sequence[Path], share: float) -> dict[str, Any]:
    """`share` scales everything down, for a trial."""
    with snip.database.transaction() as conn:
        if read_owner(conn, TINY).links:
            sys.exit("This database is not empty. Build in a new SNIP_HOME.")
    chance = np.random.default_rng(0)
    real = [link for path in paths for n, link in enumerate(read_links(path)) if n % HELD_OUT]
    real = [real[n] for n in chance.permutation(len(real))[: round(len(real) * share)]]
    sizes = {REAL: len(real)} | {o: max(100, round(size * share)) for o, size in SIZES.items()}
    sizes |= {FIRST_INDEXED + n: INDEXED_SIZE for n in range(round(INDEXED_OWNERS * share))}
    weights = chance.lognormal(size=round(SMALL_OWNERS * share))
    rest = max(TOTAL * share - sum(sizes.values()), 10 * len(weights))
    sizes |= dict(
        enumerate(np.ceil(weights / weights.sum() * rest).astype(int).tolist(), FIRST_SMALL)
    )
    blended = blends(real, chance)
    writes = (
        write
        for owner, size in sizes.items()
        for links in [iter(real) if owner in (TINY, MEDIUM, REAL) else blended]
        for write in _writes(owner, islice(links, size), snip.settings.model)
    )
    started, stored = time.perf_counter(), 0
    while batch := list(islice(writes, _BATCH)):
        results = write_links(snip, batch, priority=Priority.BULK)
        if refused := next((result for result in results if result.status != "created"), None):
            sys.exit(f"A link was not stored: {refused.message}")
        stored += len(batch)
        print(f"{stored:,} links, {time.perf_counter() - started:.0f} s", file=sys.stderr)
    loaded = time.perf_counter()
    settle(snip, sizes)
    return {
        "links": stored,
        "real links": len(real),
        "owners": len(sizes),
        "store s": round(loaded - started),
        "vacuum and index s": round(time.perf_counter() - loaded),
    }
