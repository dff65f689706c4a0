from typing import Any

import click

from app.cli.hit_table import print_answer
from app.cli.shared import json_option, owner_id_of, owner_option, validated
from app.context import open_snip
from app.search.engine import search
from app.search.request import SearchOptions


@click.command()
@click.argument("query", nargs=-1, required=True)
@owner_option()
@click.option("--mode", type=click.Choice(["hybrid", "keyword", "vector"]))
@click.option("--limit", type=int, help="Hits to show; 10 by default.")
@click.option("--offset", type=int, help="Hits to pass over.")
@click.option(
    "--tags", "--tag", "tags", multiple=True, help="A tag that links must have; repeatable."
)
@click.option("--tags-any", multiple=True, help="Links must have one of these; repeatable.")
@click.option("--tags-none", multiple=True, help="Links must have none of these; repeatable.")
@click.option("--domain", help="The short link's domain.")
@click.option("--created-after", metavar="DATE", help="At or after this ISO date or time.")
@click.option("--created-before", metavar="DATE", help="Before this ISO date or time.")
@click.option("--min-similarity", type=float, help="Replaces the relevance gate; -1 turns it off.")
@click.option(
    "--syntax", type=click.Choice(["web", "plain"]), help="plain: no phrases or exclusions."
)
@click.option("--correct/--no-correct", default=True, help="Whether to correct typing mistakes.")
@click.option("--exact", is_flag=True, help="Compare with every vector.")
@click.option("--rerank", is_flag=True, help="Reorder the first hits with a cross-encoder.")
@click.option("--rerank-depth", type=int, help="How many: 20 to 50.")
@click.option("--k", type=float, help="RRF's constant.")
@click.option("--keyword-weight", type=float, help="A fixed weight for the keyword leg.")
@click.option("--vector-weight", type=float, help="A fixed weight for the vector leg.")
@click.option("--depth", type=int, help="Candidates from each leg.")
@click.option("--passages", type=int, help="Passages for each hit.")
@click.option("--fields", help="The fields of a hit, separated by commas.")
@click.option("--facets", is_flag=True, help="Count the best hits' tags and domains (with --json).")
@click.option("--explain", is_flag=True, help="Show how each hit got its place.")
@json_option
def command(query: tuple[str, ...], owner: str, as_json: bool, **options: Any) -> None:
    """Search an owner's links. Into a pipe, each hit is one line: code, title and URL."""
    given = {name: value for name, value in options.items() if value is not None}
    request = validated(SearchOptions, {"q": " ".join(query), **given})
    with open_snip() as snip:
        answer = search(snip, owner_id_of(snip, owner), request)
    if as_json:
        click.echo(answer.model_dump_json(exclude_unset=True))
    else:
        print_answer(answer, request.offset)
