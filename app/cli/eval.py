from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import click

from app.cli.shared import (
    json_option,
    owner_id_of,
    owner_option,
    print_json,
    print_table,
    progress_bar,
    say,
)
from app.context import open_snip
from app.errors import SnipError
from app.evaluation import judged
from app.evaluation.scoring import VARIANTS, Scores, by_code, by_document_id, score
from app.evaluation.trial_owner import trial_owner
from app.upkeep.embedding import count_pending


def _shown(names: Sequence[str]) -> str:
    return ", ".join(name[:30] for name in names[:3]) or "-"


def _print(modes: dict[str, Scores]) -> None:
    print_table(
        ["mode", "nDCG@10", "recall@10", "MRR@10", "empty"],
        [
            [m, f"{s.ndcg:.3f}", f"{s.recall:.3f}", f"{s.mrr:.3f}", s.empty]
            for m, s in modes.items()
        ],
    )
    mode, scores = next(iter(modes.items()))
    if scores.worst:
        click.echo(f"\nThe worst queries ({mode}):")
        print_table(
            ["nDCG@10", "query", "right", "found"],
            [
                [f"{o.ndcg:.3f}", o.query[:60], _shown(o.right), _shown(o.found)]
                for o in scores.worst
            ],
        )


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@owner_option(required=False)
@click.option(
    "--mode",
    "variants",
    multiple=True,
    type=click.Choice(list(VARIANTS)),
    help="What to measure; repeatable. By default all four, of which rerank is the slowest.",
)
@click.option("--worst", type=click.IntRange(0), default=10, help="How many bad queries to list.")
@json_option
def command(
    source: Path,
    owner: str | None,
    variants: tuple[str, ...],
    worst: int,
    as_json: bool,
) -> None:
    """Measure nDCG, recall and MRR through the real search.

    SOURCE is a BEIR folder, which is loaded and then removed again, or a CSV with the columns
    query and code, which is run against the links of --owner.
    """
    if source.is_dir() == bool(owner):
        raise click.UsageError("A CSV needs --owner; a BEIR folder brings its own links.")
    read = judged.csv_questions if owner else judged.beir_questions
    questions = [question for question in read(source) if question.right]
    if not questions:
        raise SnipError("invalid_file", f"{source} holds no query with a right answer.")
    chosen = dict.fromkeys(variants or VARIANTS)
    with open_snip() as snip, ExitStack() as stack:
        if owner:
            owner_id = owner_id_of(snip, owner)
            if pending := count_pending(snip, [owner_id]):
                say(f"{pending:,} links have no vectors yet. `snip embed` makes them.")
        else:
            with progress_bar("Loading", sum(1 for _ in judged.beir_links(source))) as advance:
                links = ((link, None) for link in judged.beir_links(source))
                owner_id = stack.enter_context(trial_owner(snip, links, advance))
        name_of = by_code if owner else by_document_id
        with progress_bar("Searching", len(questions) * len(chosen), "queries") as advance:
            modes = {
                v: score(
                    snip, owner_id, questions, v, name_of=name_of, worst=worst, advance=advance
                )
                for v in chosen
            }
    if as_json:
        print_json({"queries": len(questions), "modes": modes})
    else:
        _print(modes)
