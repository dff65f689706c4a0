"""Searches the same links on one server and on a Citus cluster, and compares answers and times.

    python -m benchmarks.cluster --plain URL --cluster URL

Both databases must hold the same links: `snip db backup` the one, and `snip db restore` the other.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import click
import numpy as np

from app.cli.shared import print_table
from app.context import Snip, open_snip
from app.database.distribution import shard_count
from app.indexes.recall import patient_snapshot, recall_of
from app.links.model import LinkInput
from app.links.reading import link_batches
from app.search.answer import Answer
from app.search.engine import search
from app.search.request import SearchRequest
from app.search.state import read_state
from app.settings import Settings
from app.upkeep.owners import list_owners
from app.vectors.models import active_encoder
from app.vectors.nearest import nearest
from app.vectors.passages import Vectors
from benchmarks.comparison.measures import in_turns
from benchmarks.comparison.workload import distinct_queries


def queries_of(snip: Snip, owner_id: int, count: int) -> list[str]:
    with patient_snapshot(snip) as conn:
        links = [
            LinkInput(url=row.url, title=row.title, notes=row.notes)
            for row in next(link_batches(conn, owner_id))
            if row.title or row.notes
        ]
    return [query.text for query in islice(distinct_queries(links, owner_id), count)]


def recall(snip: Snip, owner_id: int, queries: Vectors) -> tuple[str, float]:
    """The vector leg's plan, and its recall@10 against exact search."""
    with patient_snapshot(snip) as conn:
        state = read_state(conn, owner_id)
        assert state
        find = partial(nearest, conn, state.vectors, depth=100)
        pairs = [(find(query), find(query, exact=True)) for query in queries]
    return pairs[0][0].plan, float(np.mean([recall_of(*pair) for pair in pairs]))


def compare(
    calls: dict[str, Callable[[SearchRequest], Answer]], requests: list[SearchRequest]
) -> list[str]:
    """Each side's p50, their ratio, and how many answers have the same hits and scores."""
    (plain_ms, plain), (cluster_ms, cluster) = in_turns(calls, requests).values()
    same = sum(
        [(hit.code, hit.score) for hit in one.hits] == [(hit.code, hit.score) for hit in other.hits]
        for one, other in zip(plain, cluster, strict=True)
    )
    before, after = np.median(plain_ms), np.median(cluster_ms)
    return [f"{before:.1f}", f"{after:.1f}", f"{after / before:.2f}", f"{same} of {len(requests)}"]


def measure(plain: Snip, cluster: Snip, count: int, recalled: int) -> Iterator[list[object]]:
    encoder = active_encoder(plain)[1]
    for owner in list_owners(plain):
        texts = queries_of(plain, owner.owner_id, count)
        vectors = encoder.encode_queries(texts)
        plan, found = recall(cluster, owner.owner_id, vectors[:recalled])
        click.echo(f"{owner.links} links: recall@10 on the cluster is {found:.3f}, by {plan}")
        calls = {
            "plain": partial(search, plain, owner.owner_id),
            "cluster": partial(search, cluster, owner.owner_id),
        }
        kinds = {
            "hybrid": [SearchRequest(q=text) for text in texts],
            "hybrid, vector given": [
                SearchRequest(q=text, vector=vector.tolist())
                for text, vector in zip(texts, vectors, strict=True)
            ],
            "keyword": [SearchRequest(q=text, mode="keyword") for text in texts],
        }
        for kind, requests in kinds.items():
            yield [owner.links, kind, *compare(calls, requests)]


@click.command(help=__doc__)
@click.option("--plain", "plain_url", required=True, metavar="URL")
@click.option("--cluster", "cluster_url", required=True, metavar="URL")
@click.option("--queries", default=150, show_default=True, help="Timed, for each owner.")
@click.option("--recalled", default=50, show_default=True, help="Of them, checked for recall.")
def main(plain_url: str, cluster_url: str, queries: int, recalled: int) -> None:
    with (
        open_snip(Settings(database_url=plain_url)) as plain,
        open_snip(Settings(database_url=cluster_url)) as cluster,
    ):
        with patient_snapshot(plain) as one, patient_snapshot(cluster) as other:
            if shard_count(one) or not shard_count(other):
                raise click.UsageError("--cluster must be distributed, and --plain must not.")
        if list_owners(plain) != list_owners(cluster):
            raise click.UsageError("The two databases hold different links.")
        results = list(measure(plain, cluster, queries, recalled))
    print_table(["links", "search", "one server ms", "cluster ms", "ratio", "same"], results)


if __name__ == "__main__":
    main()
