"""How fast `snip ingest` is, and how much memory it takes.

    python -m benchmarks.ingest LINKS [--parts store,memory,delete,embed] [--json]

LINKS is any file that Snip loads. Its links are repeated under new codes to reach each size. Every
load is the real command on a new embedded database, timed from its start to its exit.
"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from app.context import open_snip
from app.links.model import LinkInput
from app.links.reading import link_batches
from app.settings import Settings
from app.vectors.models import active_encoder
from app.vectors.passages import unit_vectors
from benchmarks.comparison.systems import load_snip

Links = list[dict[str, Any]]
Figures = dict[str, float]


class Load(NamedTuple):
    seconds: float
    peak_mb: float


def command(home: Path, *arguments: object) -> "subprocess.Popen[bytes]":
    environment = os.environ | {"SNIP_HOME": str(home), "SNIP_DATABASE_URL": ""}
    words = [sys.executable, "-m", "app", *map(str, arguments)]
    return subprocess.Popen(words, env=environment, stdout=subprocess.PIPE)


def output(home: Path, *arguments: object) -> bytes:
    with command(home, *arguments) as process:
        return process.communicate()[0]


@contextmanager
def new_home() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="snip-benchmark-") as folder:
        try:
            output(Path(folder), "db", "start")
            yield Path(folder)
        finally:
            output(Path(folder), "db", "stop")


def load(home: Path, path: Path, *options: str, expect: tuple[str, int]) -> Load:
    started = time.perf_counter()
    with command(home, "ingest", path, "--json", *options) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    name, count = expect
    if status or json.loads(printed)[name] != count:
        raise SystemExit(f"Expected {count} links {name}, but got: {printed[:300]!r}")
    return Load(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))


def read_links(source: Path, most: int) -> Links:
    with new_home() as home:
        output(home, "ingest", source.resolve(), "--owner", 1, "--no-wait")
        lines = output(home, "export", "--owner", 1).splitlines()
    if not lines:
        raise SystemExit(f"{source} gave no links.")
    # In random order, so that a small run is a fair sample.
    chosen = random.Random(1).sample(lines, min(most, len(lines)))
    fields = ("url", "title", "notes", "tags")
    return [{name: link[name] for name in fields} for link in map(json.loads, chosen)]


def write_file(home: Path, links: Links, rows: int, owners: int = 1) -> Path:
    path = home / "links.jsonl"
    with path.open("w", encoding="utf-8") as file:
        for number, link in zip(range(rows), itertools.cycle(links)):
            row = {"owner_id": number % owners + 1, "code": f"c{number:x}", **link}
            file.write(json.dumps(row) + "\n")
    return path


def measure_delete(links: Links, rows: int) -> Figures:
    """Two owners with made-up vectors, one ten times as large as the other."""
    chance, figures = np.random.default_rng(0), {}
    with new_home() as home:
        with open_snip(Settings(home=home, database_url=None)) as snip:
            for owner in rows // 10, rows:
                batch = [
                    LinkInput(code=f"c{number:x}", **link)
                    for number, link in zip(range(owner), itertools.cycle(links))
                ]
                load_snip(snip, {owner: batch}, unit_vectors(chance.normal(size=(owner, 768)), 768))
        for owner in rows // 10, rows:
            started = time.perf_counter()
            with command(home, "owners", "delete", owner, "--yes") as process:
                if process.wait():
                    raise SystemExit("Could not delete the owner.")
            figures[f"deleting an owner of {owner:,} links (s)"] = time.perf_counter() - started
    return figures


def store(links: Links, rows: int, owners: int = 1) -> Load:
    with new_home() as home:
        path = write_file(home, links, rows, owners)
        return load(home, path, "--no-wait", expect=("created", rows))


def measure_store(links: Links, one: Load, rows: int, owners: int) -> Figures:
    many = store(links, rows, owners)
    return {
        f"stored and keyword-indexed, one owner (links/s, {rows:,} rows)": rows / one.seconds,
        f"the same over {owners:,} owners (links/s)": rows / many.seconds,
        "many owners / one owner": one.seconds / many.seconds,
    }


def measure_memory(links: Links, small: Load, rows: int) -> Figures:
    large = store(links, 10 * rows)
    return {
        f"peak memory without the model, {rows:,} rows (MB)": small.peak_mb,
        f"peak memory without the model, {10 * rows:,} rows (MB)": large.peak_mb,
        "large / small": large.peak_mb / small.peak_mb,
        f"stored and keyword-indexed, one owner (links/s, {10 * rows:,} rows)": (
            10 * rows / large.seconds
        ),
    }


def measure_embed(links: Links) -> Figures:
    rows = len(links)
    with new_home() as home:  # a first use converts the model, which is not what is measured
        load(home, write_file(home, links, 1), expect=("created", 1))
    with new_home() as home:
        path = write_file(home, links, rows)
        first = load(home, path, expect=("created", rows))
        again = load(home, path, expect=("unchanged", rows))
        bare = time_bare_encoder(home)
    return {
        f"whole ingest (links/s, {rows:,} links)": rows / first.seconds,
        "bare encoder on the same texts (links/s)": rows / bare,
        "whole ingest / bare encoder": bare / first.seconds,
        "the same file again (times as fast)": first.seconds / again.seconds,
        "peak memory with the model (MB)": first.peak_mb,
    }


def time_bare_encoder(home: Path) -> float:
    with open_snip(Settings(home=home, database_url=None)) as snip:
        _, encoder = active_encoder(snip)
        with snip.database.transaction(snapshot=True) as conn:
            rows = itertools.chain.from_iterable(link_batches(conn, 1))
            texts = [text for row in rows for text in row.passage_texts()]
    encoder.encode_documents(["warm up"])
    started = time.perf_counter()
    encoder.encode_documents(texts)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("links", type=Path)
    parser.add_argument("--parts", default="store,memory,delete,embed")
    parser.add_argument(
        "--rows", type=int, default=100_000, help="memory also loads ten times this"
    )
    parser.add_argument("--owners", type=int, default=50_000)
    parser.add_argument("--embed-rows", type=int, default=20_000, help="at most the file's links")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    parts = set(options.parts.split(","))
    if not parts <= {"store", "memory", "delete", "embed"}:
        parser.error("the parts are store, memory, delete and embed")

    links = read_links(options.links, max(options.rows, options.embed_rows))
    figures: Figures = {}
    if parts & {"store", "memory"}:
        one = store(links, options.rows)
        if "store" in parts:
            figures |= measure_store(links, one, options.rows, options.owners)
        if "memory" in parts:
            figures |= measure_memory(links, one, options.rows)
    # Last, because a child's peak memory starts from its parent's, which these two raise.
    if "embed" in parts:
        figures |= measure_embed(links[: options.embed_rows])
    if "delete" in parts:
        figures |= measure_delete(links, options.rows)
    lines = (f"{value:>10,.2f}  {name}" for name, value in figures.items())
    print(json.dumps(figures, indent=1) if options.json else "\n".join(lines))


if __name__ == "__main__":
    main()
