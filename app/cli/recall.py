from typing import TextIO

import click
import orjson

from app import limits
from app.cli.shared import (
    json_option,
    owner_id_of,
    owner_option,
    print_fields,
    print_json,
    progress_bar,
    say,
)
from app.context import open_snip
from app.indexes.recall import Point, Report, measure_recall, store_cheapest


def _read_queries(file: TextIO) -> list[str]:
    try:
        lines = [line.strip() for line in file if not line.isspace()]
        if file.name.endswith(".jsonl"):
            lines = [str(orjson.loads(line)["text"]) for line in lines]
    except (ValueError, KeyError, TypeError):
        message = "must be UTF-8 with one query a line, or .jsonl with `text`"
        raise click.BadParameter(message, param_hint="--queries") from None
    if not lines:
        raise click.BadParameter("holds no queries", param_hint="--queries")
    return [line[: limits.QUERY] for line in lines]


def _show(report: Report) -> None:
    click.echo(
        f"Recall@10 is {report.recall} over {report.queries} queries and"
        f" {report.vectors:,} vectors. Exact search takes {report.exact_p50_ms} ms.\n"
    )
    for points in [report, *report.filtered], report.curve:
        print_fields(Point, points)
        click.echo()


@click.command()
@owner_option()
@click.option(
    "--queries",
    type=click.File(encoding="utf-8-sig"),
    help="A file with one query a line, or a .jsonl file with `text`.",
)
@click.option(
    "--sample",
    type=click.IntRange(1, 10_000),
    default=100,
    show_default=True,
    help="Without a file: how many queries to make from the owner's links.",
)
@click.option(
    "--target",
    type=click.FloatRange(0, 1, min_open=True),
    help="Store the fewest candidates that reach this recall.",
)
@json_option
def command(
    owner: str, queries: TextIO | None, sample: int, target: float | None, as_json: bool
) -> None:
    """Compare an owner's vector search with exact search, with and without filters."""
    texts = _read_queries(queries) if queries else []
    with open_snip() as snip:
        with progress_bar("Measuring", None, "steps") as advance:
            report, vectors = measure_recall(snip, owner_id_of(snip, owner), texts, sample, advance)
        if target is not None:
            report = store_cheapest(snip, report, vectors, target)
            say(f"Searches now start with {report.candidates} candidates.")
    if as_json:
        print_json(report)
    else:
        _show(report)
