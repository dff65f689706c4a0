"""Relevance on judged sets, and how often the gate admits that it found nothing.

Everything goes through the real search with default settings, in the database that SNIP_* names,
under owners that are removed again. docs/relevance.md has the figures.
"""

import random
import string
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click

from app.context import Snip, open_snip
from app.evaluation.judged import beir_links, beir_questions
from app.evaluation.scoring import ask, by_document_id, score
from app.evaluation.trial_owner import trial_owner
from app.links.model import LinkInput
from app.vectors.models import active_encoder
from benchmarks.vector_cache import VectorCache

SIZES = 100, 1_000, 30_000
RANDOM_QUERIES = 300
OFF_TOPIC = Path(__file__).with_name("data") / "off_topic_questions.txt"  # model-written


@contextmanager
def loaded(snip: Snip, vectors: VectorCache, links: Sequence[LinkInput]) -> Iterator[int]:
    with trial_owner(snip, zip(links, vectors.of_links(links), strict=True)) as owner_id:
        yield owner_id


def print_row(*cells: object) -> None:
    click.echo(f"| {' | '.join(map(str, cells))} |")


def judged_row(snip: Snip, vectors: VectorCache, folder: Path, variants: Sequence[str]) -> None:
    questions = beir_questions(folder)
    with loaded(snip, vectors, list(beir_links(folder))) as owner_id:
        scores = [score(snip, owner_id, questions, v, name_of=by_document_id) for v in variants]
    print_row(folder.name, len(questions), *(f"{s.ndcg:.4f}" for s in scores), scores[0].empty)


def random_letters(rng: random.Random) -> str:
    lengths = [rng.randint(4, 10) for _ in range(rng.randint(1, 3))]
    return " ".join("".join(rng.choices(string.ascii_lowercase, k=length)) for length in lengths)


def gate_row(snip: Snip, vectors: VectorCache, links: Sequence[LinkInput]) -> None:
    rng = random.Random(2)
    nonsense = [random_letters(rng) for _ in range(RANDOM_QUERIES)]
    questions = OFF_TOPIC.read_text("utf-8").splitlines()
    with loaded(snip, vectors, links) as owner_id:
        # The space finishes the last word, so that only whole words count as shared.
        apart = [
            q
            for q in questions
            if not ask(snip, owner_id, f"{q} ", mode="keyword", correct=False).hits
        ]
        empty = {q for q in nonsense + questions if not ask(snip, owner_id, q).hits}
    groups = nonsense, apart, questions
    print_row(
        len(links), *(f"{sum(q in empty for q in group)} of {len(group)}" for group in groups)
    )


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--links", type=click.Path(exists=True, path_type=Path), help="JSON Lines, for the gate."
)
@click.option("--cache", type=click.Path(path_type=Path), help="A folder that keeps the vectors.")
@click.option("--rerank", is_flag=True, help="Also measure reranking, which is slow.")
def main(folders: Sequence[Path], links: Path | None, cache: Path | None, rerank: bool) -> None:
    variants = ["hybrid", "keyword", "vector", *["rerank"] * rerank]
    with open_snip() as snip:
        vectors = VectorCache(active_encoder(snip)[1], cache)
        vectors.keep_queries_too()
        try:
            if folders:
                print_row("nDCG@10", "queries", *variants, "hybrid found nothing")
            for corpus in sorted(c for folder in folders for c in folder.rglob("corpus.jsonl")):
                judged_row(snip, vectors, corpus.parent, variants)
            if links:
                lines = links.read_bytes().splitlines()
                every = list({x.key: x for x in map(LinkInput.model_validate_json, lines)}.values())
                print_row("links", "random letters", "off-topic, no shared word", "all off-topic")
                for size in SIZES:
                    gate_row(snip, vectors, random.Random(1).sample(every, min(size, len(every))))
        finally:
            vectors.save()


if __name__ == "__main__":
    main()
