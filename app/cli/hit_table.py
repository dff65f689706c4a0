"""Prints a search's answer for a person, or as plain lines for a pipe."""

import sys

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from app.cli.shared import printable, say
from app.search.answer import Answer, Highlights, Hit, Passage, Spans

_EXCERPT = 200


def _marked(text: str, spans: Spans, style: str = "") -> Text:
    marked = Text(printable(text), style)
    for start, end in spans:
        marked.stylize("bold yellow not dim", start, end)
    return marked


def _short_link(hit: Hit) -> str:
    return f"{hit.domain}/{hit.code}" if hit.domain else hit.code


def _reasons(hit: Hit) -> str:
    if not (why := hit.explain):
        return ""
    parts = {name: getattr(why, name) for name in ("keyword", "vector", "combined", "all_words")}
    ranks = [f"{name} #{part.rank} (+{part.share:.4f})" for name, part in parts.items() if part]
    return ", ".join(["exact match", *ranks] if why.exact else ranks)


def _excerpt(passage: Passage) -> Text:
    """A long passage is cut so that its first match shows."""
    start = 0
    if passage.highlights and len(passage.text) > _EXCERPT:
        start = max(0, passage.highlights[0][0] - _EXCERPT // 4)
    end = start + _EXCERPT
    shown = _marked(passage.text, passage.highlights, "dim")[start:end]
    return Text.assemble("…" if start else "", shown, "…" if end < len(passage.text) else "")


def _details(hit: Hit) -> Text:
    found = hit.highlights or Highlights()
    lines = [
        _marked(hit.title, found.title),
        _marked(hit.url, found.url, "blue"),
        *map(_excerpt, hit.passages),
        Text(_reasons(hit), "italic"),
    ]
    return Text("\n").join(line for line in lines if line)


def _print_lines(hits: list[Hit]) -> None:
    for hit in hits:
        cells = [_short_link(hit), hit.title, hit.url]
        if reasons := _reasons(hit):
            cells.append(reasons)
        click.echo("\t".join(map(printable, cells)))


def _print_table(hits: list[Hit], offset: int) -> None:
    table = Table(box=None, pad_edge=False, padding=(0, 1, 1, 1), header_style="dim")
    table.add_column("#", justify="right", style="dim")
    table.add_column("Code", style="cyan", overflow="fold", max_width=28)
    table.add_column("Link", overflow="fold")
    for place, hit in enumerate(hits, offset + 1):
        table.add_row(str(place), Text(printable(_short_link(hit))), _details(hit))
    # Under NO_COLOR, rich by itself would still write bold and dim.
    Console(color_system=None if Console().no_color else "auto").print(table)


def print_answer(answer: Answer, offset: int = 0) -> None:
    if answer.corrected_query:
        say(f"Showing results for: {printable(answer.corrected_query)}")
    if not sys.stdout.isatty():
        _print_lines(answer.hits)
    elif answer.hits:
        _print_table(answer.hits, offset)
    if answer.message:
        say(answer.message)
    if answer.vectors_pending:
        say("Some links are still waiting for their vectors: `snip embed`.")
    if answer.degraded:
        say("A model failed, so its step was left out.")
    if answer.explain:
        times = ", ".join(f"{step} {ms:.1f}" for step, ms in answer.explain.timings_ms.items())
        say(f"Vector plan: {answer.explain.vector_plan}. Milliseconds: {times}.")
