"""Runs Snip beside LanceDB and the usual pgvector recipe, on the same links, queries and model.

    python -m benchmarks.compare LINKS... --work FOLDER

Each LINKS file is JSON Lines, as `snip export` writes it for links from any source.
"""

import os
import platform
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from app.context import Snip, open_snip
from app.database.embedded.server import EmbeddedServer
from app.embedding.encoder import Encoder, load_encoder
from app.links.model import LinkInput
from app.settings import Settings
from benchmarks.comparison import measures, report
from benchmarks.comparison.ingesting import ingest_rates
from benchmarks.comparison.systems import (
    PEERS,
    SNIP,
    Service,
    SnipEngine,
    load_snip,
    peer_location,
    served,
)
from benchmarks.comparison.workload import distinct_queries, read_links, rows_of, split_among_owners
from benchmarks.peers.interface import Peer, Vectors
from benchmarks.peers.service import open_peer
from benchmarks.vector_cache import VectorCache

_MARKED = re.compile(r"(?s)(<!-- compare -->\n).*(\n<!-- /compare -->)")
_MOST_CONCURRENT_QUERIES = 1_500


@contextmanager
def embedded_snip(home: Path) -> Iterator[Snip]:
    settings = Settings(home=home, database_url=None)
    try:
        with open_snip(settings) as snip:
            yield snip
    finally:
        EmbeddedServer(home, settings.cache).stop()


def machine() -> str:
    info = Path("/proc/cpuinfo").read_text()
    name, family = (
        re.findall(rf"{label}\s*: (.*)", info) for label in ("model name", "cpu family")
    )
    features = [
        flag for flag in ("avx2", "avx512_vnni", "avx512_bf16", "amx_int8") if flag in info.split()
    ]
    details = ", ".join([*(f"family {number}" for number in family[:1]), *features])
    return f"{os.cpu_count()} cores of {(name or [platform.machine()])[0]} ({details})"


def load_once(
    snip: Snip, encoder: Encoder, owners: dict[int, list[LinkInput]], work: Path
) -> tuple[dict[str, Peer], Vectors]:
    """The peers, and the vectors that every system holds."""
    rows, cache = rows_of(owners), VectorCache(encoder, work / "vectors")
    vectors = cache.of_texts([row.text for row in rows])
    cache.save()
    peers = {name: open_peer(name, peer_location(name, snip, work)) for name in PEERS}
    loaded = work / "loaded"
    if not loaded.exists():
        click.echo(f"Loading {len(rows):,} links into each system", err=True)
        load_snip(snip, owners, vectors)
        for peer in peers.values():
            peer.load(rows, vectors[:, : encoder.dimensions])
        loaded.write_text(str(list(owners)))
    if loaded.read_text() != str(list(owners)):
        raise click.UsageError(f"{work} holds other owners. Give another folder.")
    return peers, vectors


def warm_files(snip: Snip, work: Path) -> None:
    """Reads every system's data once, so that no search waits for the disk."""
    for folder in snip.settings.home, Path(peer_location("LanceDB", snip, work)):
        for path in folder.rglob("*"):
            with suppress(OSError):  # folders, sockets, and files that have gone
                path.read_bytes()


def measure_owner(
    snip: Snip,
    encoder: Encoder,
    services: Mapping[str, Service],
    peers: Mapping[str, Peer],
    stored: tuple[int, list[LinkInput], Vectors],
    queries: int,
) -> measures.Figures:
    owner, links, vectors = stored
    source = distinct_queries(links, owner)
    asked = list(islice(source, queries))
    texts = [query.text for query in asked]
    given = encoder.encode_queries(texts)[:, : encoder.dimensions]

    truth = measures.Truth(owner, given, {link.key[1]: n for n, link in enumerate(links)}, vectors)
    ours, tuned = SnipEngine(snip), dict(services)
    recalls, efforts = {SNIP: truth.recall(ours.nearest)}, {}
    engines = {SNIP: partial(ours.hybrid, owner)}
    for name, peer in peers.items():
        efforts[name], recalls[name] = truth.least_effort(peer)
        engines[name] = partial(peer.hybrid, owner, effort=efforts[name])
        tuned[name] = services[name]._replace(options={"effort": efforts[name]})

    bare = partial(measures.bare_steps, snip, encoder, owner)
    figures = measures.one_client(tuned, owner, asked, bare)
    figures["efforts"] = efforts
    figures["steps"] = measures.steps(tuned[SNIP], owner, list(islice(source, queries // 2)))
    alone = measures.engines_alone(engines, list(zip(texts, given, strict=True)))
    more = list(islice(source, _MOST_CONCURRENT_QUERIES))
    for name, service in tuned.items():
        rate = measures.many_clients(service, owner, more, 4)
        figures[name] |= {"engine": alone[name], "recall": recalls[name], "rate": rate}
    return figures


def measure_searches(
    snip: Snip, encoder: Encoder, owners: dict[int, list[LinkInput]], work: Path, queries: int
) -> report.Results:
    peers, vectors = load_once(snip, encoder, owners, work)
    warm_files(snip, work)
    results: report.Results = {"owners": {}, "start": {}}
    with ExitStack() as stack:
        services = {}
        for name in report.SYSTEMS:
            with served(name, snip, work, min(owners)):  # warms the file cache
                pass
            services[name], results["start"][name] = stack.enter_context(
                served(name, snip, work, min(owners))
            )
        first_row = 0
        for owner, links in owners.items():
            click.echo(f"Searching {owner:,} links", err=True)
            its_vectors = vectors[first_row : first_row + owner, : encoder.dimensions]
            results["owners"][owner] = measure_owner(
                snip, encoder, services, peers, (owner, links, its_vectors), queries
            )
            first_row += owner
        results["memory"] = {name: service.peak_megabytes() for name, service in services.items()}
    return results


@click.command(help=__doc__)
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "--work",
    required=True,
    type=click.Path(path_type=Path),
    help="Keeps vectors and loaded systems for the next run.",
)
@click.option("--sizes", default="100,1000,10000,100000", help="Owners, as far as the links reach.")
@click.option("--queries", default=200, type=click.IntRange(20), help="For each owner.")
@click.option("--ingest-links", default=2_000, type=click.IntRange(100))
@click.option(
    "--write",
    type=click.Path(exists=True, path_type=Path),
    help="The page to update: docs/benchmarks.md.",
)
def main(
    files: tuple[Path, ...],
    work: Path,
    sizes: str,
    queries: int,
    ingest_links: int,
    write: Path | None,
) -> None:
    work = work.resolve()
    work.mkdir(parents=True, exist_ok=True)
    settings = Settings()
    encoder = load_encoder(settings, settings.model)
    owners = split_among_owners(files, [int(size) for size in sizes.split(",")])
    with embedded_snip(work / "home") as snip:
        results = measure_searches(snip, encoder, owners, work, queries)
    sample = read_links(files[0])[:ingest_links]
    click.echo(f"Ingesting {len(sample):,} links", err=True)
    with TemporaryDirectory() as home, embedded_snip(Path(home)) as snip:
        results |= {"ingest": ingest_rates(snip, encoder, sample), "ingested": len(sample)}
    tables = report.markdown(results | {"machine": machine()})
    click.echo(tables)
    if write:
        write.write_text(_MARKED.sub(lambda marks: marks[1] + tables + marks[2], write.read_text()))
        report.plot(results, write.with_name("images") / "benchmarks.png")


if __name__ == "__main__":
    main()
