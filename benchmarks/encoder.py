"""Times the bare encoder beside sentence-transformers: python -m benchmarks.encoder LINKS_FILE

LINKS_FILE is JSON Lines with `title`, and maybe `tags` and `notes`.
"""

import json
import random
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from app.embedding.encoder import Encoder, load_encoder
from app.settings import Settings, load_settings

CLIENTS = 16
PASSAGE_CHARACTERS = 720  # About 160 tokens.
_STARTS = {
    "snip": "from app.embedding.encoder import Settings, load_encoder\n"
    "load_encoder(Settings(), sys.argv[1]).submit_query('red shoes')()",
    "reference": "from sentence_transformers import SentenceTransformer\n"
    "SentenceTransformer(sys.argv[1], device='cpu', local_files_only=True).encode('red shoes')",
}
_PRINT_PEAK = "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"


class Texts(NamedTuple):
    queries: list[str]
    links: list[str]
    passages: list[str]


def sample_texts(path: Path, count: int) -> Texts:
    """Distinct texts. Queries are the first words of titles; passages are links run together."""
    rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    random.Random(0).shuffle(rows)
    parts = [(row.get("title"), ", ".join(row.get("tags", [])), row.get("notes")) for row in rows]
    links = list(dict.fromkeys("\n".join(filter(None, part)) for part in parts))
    queries = list(dict.fromkeys(" ".join(title.split()[:5]) for title, _, _ in parts if title))
    passages = [" ".join(links[n : n + 20])[:PASSAGE_CHARACTERS] for n in range(0, len(links), 20)]
    return Texts(queries[: count // 4], links[:count], passages[: count // 8])


def query_times(encode: Callable[[str], object], queries: Sequence[str]) -> list[float]:
    """Milliseconds for each query, one after another."""
    return [1000 * _seconds(partial(encode, query)) for query in queries]


def query_rate(encode: Callable[[str], object], queries: Sequence[str]) -> float:
    """Queries a second from concurrent clients."""
    with ThreadPoolExecutor(CLIENTS) as clients:
        return len(queries) / _seconds(lambda: list(clients.map(encode, queries)))


def document_rate(encode: Callable[[list[str]], object], texts: list[str]) -> float:
    return len(texts) / _seconds(partial(encode, texts))


def query_times_under_load(encoder: Encoder, texts: Texts) -> list[float]:
    done = threading.Event()

    def load() -> None:
        while not done.is_set():
            encoder.encode_documents(texts.passages)

    with ThreadPoolExecutor(1) as background:
        loading = background.submit(load)
        times = []
        for query in texts.queries:
            time.sleep(0.01)
            times += query_times(lambda text: encoder.submit_query(text)(), [query])
        done.set()
        loading.result()
    return times


def cold_start(system: str, model: str) -> tuple[float, float]:
    """A new process's seconds to its first vector, and its peak megabytes. Linux only."""
    code = f"import os, sys\n{_STARTS[system]}\n{_PRINT_PEAK}\nsys.stdout.flush()\nos._exit(0)"
    began = time.perf_counter()
    child = subprocess.run([sys.executable, "-c", code, model], capture_output=True, check=True)
    return time.perf_counter() - began, int(child.stdout) / 1024


def compare(settings: Settings, model: str, texts: Texts) -> dict[str, tuple[float, ...]]:
    """Each figure for Snip, then for sentence-transformers where it has one."""
    encoder = load_encoder(settings, model)
    ours = _measure(lambda text: encoder.submit_query(text)(), encoder.encode_documents, texts)
    loaded = query_times_under_load(encoder, texts)

    from app.embedding.reference import Reference

    reference = Reference("encode", encoder.name, "cpu")
    for_query, for_document = reference.prompts(encoder.name)
    encode = partial(reference.model.encode, normalize_embeddings=True)
    theirs = _measure(
        partial(encode, prompt=for_query), partial(encode, prompt=for_document), texts
    )
    figures: dict[str, tuple[float, ...]] = {name: (ours[name], theirs[name]) for name in ours}
    if sys.platform == "linux":
        starts = [cold_start(system, encoder.name) for system in _STARTS]
        figures["start, s"], figures["peak memory, MB"] = zip(*starts, strict=True)
    figures["query p95 under load, ms"] = (float(np.percentile(loaded, 95)),)
    for kind, sample in texts._asdict().items():
        part = sample[: 16 if kind == "passages" else 128]
        is_query = kind == "queries"
        vectors = encoder.encode_queries(part) if is_query else encoder.encode_documents(part)
        expected = encode(part, prompt=for_query if is_query else for_document)
        cosines = (vectors[:, : encoder.dimensions] * expected).sum(axis=1)
        figures[f"mean cosine, {kind}"] = (float(cosines.mean()),)
    return figures


def _measure(
    query: Callable[[str], Any], documents: Callable[..., Any], texts: Texts
) -> dict[str, float]:
    query_times(query, texts.queries[:32])
    documents(texts.links[:32])
    times = query_times(query, texts.queries)
    return {
        "query p50, ms": float(np.median(times)),
        "query p95, ms": float(np.percentile(times, 95)),
        f"queries a second, {CLIENTS} clients": query_rate(query, texts.queries),
        "links a second": document_rate(documents, texts.links),
        "passages a second": document_rate(documents, texts.passages),
    }


def _seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@click.command(help=__doc__)
@click.argument("links_file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--model", help="A hub name or a folder. Default: SNIP_MODEL.")
@click.option("--links", default=1000, type=click.IntRange(8), help="How many links to embed.")
def main(links_file: Path, model: str | None, links: int) -> None:
    settings = load_settings()
    figures = compare(settings, model or settings.model, sample_texts(links_file, links))
    click.echo("| | Snip | sentence-transformers | Snip's over theirs |\n|---|---|---|---|")
    for name, (ours, *theirs) in figures.items():
        rest = f"{theirs[0]:.4g} | {ours / theirs[0]:.2f}" if theirs else "|"
        click.echo(f"| {name} | {ours:.5g} | {rest} |")


if __name__ == "__main__":
    main()
