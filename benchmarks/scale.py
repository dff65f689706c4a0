"""Recall, latency and bytes in one database of a million links.

    SNIP_HOME=... python -m benchmarks.scale build LINKS...
    SNIP_HOME=... python -m benchmarks.scale recall|latency|crowding|kinds|bytes QUERIES...

LINKS are files from `snip export --vectors`. QUERIES are JSON Lines: judged sets' queries (`text`),
or the same LINKS, of which the titles and notes of those that were held out are asked. Results are
JSON Lines. `crowding` and `kinds` build and drop indexes, so use a database made for this.
"""

import argparse
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from app.context import Snip, open_snip
from app.database.connection import owner_sql
from app.indexes.catalogue import leaves_of, read_indexes
from app.indexes.recall import DEPTH, patient_snapshot, sample_filters, summarise
from app.indexes.status import index_status
from app.indexes.upkeep import choose_index
from app.links.deleting import Delete, delete_links
from app.links.model import LinkInput
from app.links.reading import link_batches, owners_with_links
from app.links.writing import Supplied, Write, write_links
from app.search.engine import search
from app.search.request import SearchRequest
from app.search.state import read_state
from app.search.stopwatch import Stopwatch
from app.vectors.kinds import DEFAULT_KIND, KINDS
from app.vectors.models import active_encoder
from app.vectors.nearest import Nearest, nearest
from app.vectors.passages import Vectors, read_vectors
from app.vectors.scoring import Allowed
from app.vectors.signs import sign_cache
from benchmarks import scale_links as layout

Row = dict[str, Any]


def read_queries(paths: Sequence[Path], count: int) -> list[str]:
    """As many from each file."""
    chance, queries = random.Random(0), []
    for path in paths:
        with path.open("rb") as file:
            rows = list(map(orjson.loads, file))
        texts = [row["text"] for row in rows if "text" in row] or [
            text[:200]
            for row in rows[:: layout.HELD_OUT]
            for text in (row.get("title"), row.get("notes"))
            if text
        ]
        queries += chance.sample(texts, min(len(texts), count // len(paths)))
    return queries


def spread(milliseconds: Sequence[float]) -> list[float]:
    """p50 and p95."""
    return list(np.percentile(milliseconds, [50, 95]).round(2).tolist())


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), 1000 * (time.perf_counter() - started)


class Truth:
    """Every query's similarity to each of an owner's links, by NumPy."""

    def __init__(self, snip: Snip, owner_id: int, queries: Vectors) -> None:
        self.snip, self.owner_id, self.queries = snip, owner_id, queries
        with patient_snapshot(snip) as conn:
            state = read_state(conn, owner_id)
            assert state is not None
            self.links = state.owner.links
            self.scores = np.empty((len(queries), self.links), np.float32)
            for first in range(0, self.links, 5_000):
                ids = range(first, min(first + 5_000, self.links))
                stored = list(read_vectors(conn, owner_id, state.model.id, ids).values())
                starts = np.cumsum([0, *map(len, stored[:-1])])
                best = np.maximum.reduceat(np.vstack(stored) @ queries.T, starts)
                self.scores[:, first : ids.stop] = best.T

    def _answers(self, allowed: Allowed | None) -> Iterator[Nearest]:
        ids = np.flatnonzero(allowed.mask) if allowed else np.arange(self.links)
        for scores in self.scores:
            best = ids[np.argpartition(-scores[ids], min(DEPTH, len(ids)) - 1)[:DEPTH]]
            best = best[np.argsort(-scores[best])]
            similarity = dict(zip(best.tolist(), scores[best].tolist(), strict=True))
            yield Nearest(list(similarity), similarity, "numpy")

    def measure(self, allowed: Allowed | None = None) -> Row:
        """The second of two passes, so that the caches are warm."""
        with patient_snapshot(self.snip) as conn:
            state = read_state(conn, self.owner_id)
            assert state is not None
            cache = sign_cache(self.snip.settings.signs_megabytes)
            ask = partial(nearest, conn, state.vectors, depth=DEPTH, cache=cache, allowed=allowed)
            for _ in range(2):
                runs = [timed(partial(ask, query)) for query in self.queries]
        answers, times = zip(*runs, strict=True)
        point = summarise(answers, list(self._answers(allowed)), times)
        plans = Counter(answer.plan for answer in answers)
        return point.model_dump(exclude={"filter", "candidates"}) | {"plan": plans}


def encoded(snip: Snip, queries: Sequence[str]) -> Vectors:
    return active_encoder(snip)[1].encode_queries(queries)


def recall(snip: Snip, queries: list[str], options: argparse.Namespace) -> Iterator[Row]:
    vectors = encoded(snip, queries)
    for owner_id in options.owners or [*layout.SIZES, layout.REAL]:
        truth = Truth(snip, owner_id, vectors)
        for name, allowed in {"none": None, **sample_filters(range(truth.links))}.items():
            about = {"owner": owner_id, "links": truth.links, "queries": len(queries)}
            yield about | {"filter": name} | truth.measure(allowed)


def common_word_queries(snip: Snip, count: int) -> list[str]:
    """One to four of the huge owner's thirty commonest words."""
    with patient_snapshot(snip) as conn:
        rows = next(link_batches(conn, layout.HUGE))
    texts = (f"{row.title} {row.notes} {row.url}".lower() for row in rows)
    words = Counter(word for text in texts for word in re.findall("[a-z]+", text))
    common = [word for word, _ in words.most_common(30)]
    chance = random.Random(0)
    return [" ".join(chance.sample(common, 1 + n % 4)) for n in range(count)]


def latency(snip: Snip, queries: list[str], options: argparse.Namespace) -> Iterator[Row]:
    """Whole searches, without HTTP. The owners take turns, so that noise falls on all alike."""
    active_encoder(snip)
    owners = options.owners or [*layout.SIZES, layout.REAL]
    common = common_word_queries(snip, len(queries))
    for mode, label, texts in (
        ("hybrid", "real", queries),
        ("keyword", "real", queries),
        ("keyword", "common words", common),
    ):
        for _ in range(2):  # the first warms the caches
            steps: dict[int, list[dict[str, float]]] = {owner_id: [] for owner_id in owners}
            for text in texts:
                for owner_id in owners:
                    request = SearchRequest(q=text, mode=mode)
                    search(snip, owner_id, request, watch=(watch := Stopwatch()))
                    steps[owner_id].append(watch.milliseconds())
        for owner_id, laps in steps.items():
            names = ("total", "keyword", "encode", "vector") if mode == "hybrid" else ("keyword",)
            times = {f"{name} ms": spread([lap.get(name, 0) for lap in laps]) for name in names}
            yield {"owner": owner_id, "mode": mode, "queries": label} | times


def crowding(snip: Snip, queries: list[str], options: argparse.Namespace) -> Iterator[Row]:
    """Small owners whose partitions hold no index, then 200 between them all, then none again.

    Vectors are supplied, as the encoder's time would hide a difference.
    """
    vectors = encoded(snip, queries)
    with patient_snapshot(snip) as conn:
        owners = owners_with_links(conn)
        taken = leaves_of(conn, [index.owner_id for index in read_indexes(conn)])
        small = [
            o for o in owners if o >= layout.FIRST_SMALL and leaves_of(conn, [o])[0] not in taken
        ]
    crowd = [owner for owner in owners if layout.FIRST_INDEXED <= owner < layout.FIRST_SMALL]

    def measure(indexed: int) -> Row:
        for _ in range(2):
            searches, writes = [], []
            for owner_id, text, vector in zip(small, queries, vectors, strict=False):
                request = SearchRequest(q=text, vector=vector.tolist())
                searches.append(timed(partial(search, snip, owner_id, request))[1])
                link = LinkInput(code="crowding", url="https://example.com/", title=text)
                write = Write(owner_id, link, Supplied(snip.settings.model, [vector]))
                writes.append(timed(partial(write_links, snip, [write]))[1])
                delete_links(snip, [Delete(owner_id, link.key)])
        return {
            "indexed owners": indexed,
            "search ms": spread(searches),
            "write ms": spread(writes),
        }

    yield measure(0)
    for choice in DEFAULT_KIND, None:
        for owner_id in crowd:
            choose_index(snip, owner_id, choice)
        yield measure(len(crowd) if choice else 0)


def kinds(snip: Snip, queries: list[str], options: argparse.Namespace) -> Iterator[Row]:
    for owner_id in options.owners or [layout.REAL]:
        truth = Truth(snip, owner_id, encoded(snip, queries))
        for kind in options.kinds or ["none", *reversed(KINDS)]:
            choose_index(snip, owner_id, "none")
            _, milliseconds = timed(partial(choose_index, snip, owner_id, kind))
            [status] = index_status(snip, [owner_id])
            built = {"build s": round(milliseconds / 1000, 1), "bytes": status.index_bytes}
            yield {"kind": kind, "vectors": status.vectors} | built | truth.measure()
        choose_index(snip, owner_id, None)


def disk(snip: Snip, queries: list[str], options: argparse.Namespace) -> Iterator[Row]:
    """Bytes a link. Tables include their TOAST, and an owner's index counts its own links."""
    with snip.database.transaction() as conn:
        [(links,)] = conn.execute("SELECT sum(links) FROM snip.owners")
        sizes = conn.execute(
            r"""SELECT regexp_replace(relname, '_\d+', ''), sum(pg_table_size(oid)) FROM pg_class
                WHERE relnamespace = 'snip'::regnamespace AND relkind IN ('r', 'i')
                    AND relname NOT LIKE 'near\_%' GROUP BY 1 ORDER BY 2 DESC"""
        ).fetchall()
        for name, size in [*sizes, ("all of these", sum(size for _, size in sizes))]:
            yield {"relation": name, "links": links, "bytes a link": round(float(size / links), 1)}
        for status in index_status(snip, small_too=False):
            [(own,)] = conn.execute(
                f"SELECT links FROM snip.owners WHERE {owner_sql(status.owner_id)}"
            )
            per_link = round(status.index_bytes / own, 1)
            yield {"relation": status.plan, "links": own, "bytes a link": per_link}


PARTS = {"recall": recall, "latency": latency, "crowding": crowding, "kinds": kinds, "bytes": disk}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=["build", *PARTS])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--share", type=float, default=1, help="of the full size, to build")
    parser.add_argument("--queries", type=int, default=400)
    parser.add_argument("--owners", type=int, nargs="+")
    parser.add_argument("--kinds", nargs="+", choices=["none", *KINDS])
    options = parser.parse_args()
    if not options.files and options.part != "bytes":
        parser.error("name one or more files")
    with open_snip() as snip:
        if options.part == "build":
            rows = iter([layout.build(snip, options.files, options.share)])
        else:
            rows = PARTS[options.part](snip, read_queries(options.files, options.queries), options)
        for row in rows:
            print(orjson.dumps(row).decode(), flush=True)


if __name__ == "__main__":
    main()
