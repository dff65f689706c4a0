import gc
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import click

from app.cli.shared import (
    as_usage_error,
    json_option,
    owner_option,
    print_json,
    print_table,
    printable,
    progress_bar,
    say,
)
from app.context import open_snip
from app.ingest.columns import parse_choices
from app.ingest.owners import NoOwnerError, owner_id_for
from app.ingest.pipeline import IngestOptions, ingest
from app.ingest.records import ColumnChoices, ReadOptions
from app.ingest.report import FileReport, Report
from app.ingest.sources import Source, known_encoding
from app.links.model import clean_url

_SHOWN_ROWS = 20


def _columns(ctx: click.Context, param: click.Parameter, texts: Sequence[str]) -> ColumnChoices:
    with as_usage_error():
        return parse_choices(texts)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """The fields of ReadOptions."""
    columns = click.option(
        "--map",
        "columns",
        multiple=True,
        metavar="FIELD=COLUMN",
        callback=_columns,
        help="Take a field from this column. FIELD= reads it from none. Repeatable.",
    )
    encoding = click.option(
        "--encoding", type=known_encoding, metavar="NAME", help="Such as utf-8 or cp1252."
    )
    date_order = click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        help="How to read a date such as 03/04/2026.",
    )
    base_url = click.option(
        "--base-url", type=clean_url, metavar="URL", help="Where a folder's files are."
    )
    return columns(encoding(date_order(base_url(command))))


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False))
@owner_option(required=False)
@reading_options
@click.option("--overwrite", is_flag=True, help="Empty the fields that a row leaves blank.")
@click.option("--prune", is_flag=True, help="Delete the owner's links that the files lack.")
@click.option(
    "--rejects",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write the rejected rows here, to be mended and loaded again.",
)
@click.option("--no-wait", is_flag=True, help="Leave the vectors to the server or `snip embed`.")
@click.option("--dry-run", is_flag=True, help="Show what would be loaded, and store nothing.")
@json_option
def command(
    files: Sequence[str],
    owner: str | None,
    overwrite: bool,
    prune: bool,
    rejects: Path | None,
    no_wait: bool,
    dry_run: bool,
    as_json: bool,
    **reading: Any,
) -> None:
    """Load links from FILES, and return when all can be found by words and by meaning.

    A file may be CSV, TSV, .xlsx, JSON, JSON Lines, bookmark HTML or a list of URLs, with or
    without gzip. A folder gives one link for each .md or .txt file, and - is standard input.
    Without --owner, an owner_id column says whose link each row is.
    """
    if rejects:
        _check_rejects_path(rejects, files)
    gc.set_threshold(200_000)  # a batch is many small objects, and none of them is in a cycle
    with ExitStack() as stack:
        connect = cache(lambda: stack.enter_context(open_snip()))
        with as_usage_error("--owner"):
            owner_id = None if owner is None else owner_id_for(connect, owner)
        options = IngestOptions(
            owner_id,
            ReadOptions(**reading),
            overwrite=overwrite,
            prune=prune,
            wait=not no_wait,
            dry_run=dry_run,
            rejects=rejects,
        )
        try:
            report = ingest(connect, sources_of(files), options, progress_bar)
        except NoOwnerError as error:
            raise click.UsageError(error.message) from None
    explain(report)
    if prune and not report.whole:
        say("Nothing was pruned, because not every row loaded.")
    if as_json:
        print_json(report)
    elif report.links:
        _print_result(report)
    if not report.whole:
        sys.exit(1)


def sources_of(files: Sequence[str]) -> list[Source]:
    return [
        Source("standard input", sys.stdin.buffer) if name == "-" else Source(name, Path(name))
        for name in files
    ]


def _check_rejects_path(rejects: Path, files: Sequence[str]) -> None:
    if not rejects.parent.is_dir():
        raise click.BadParameter(f"there is no folder {rejects.parent}", param_hint="--rejects")
    if rejects.exists() and any(Path(name).exists() and rejects.samefile(name) for name in files):
        raise click.BadParameter("it would overwrite a file to load", param_hint="--rejects")


def explain(report: Report) -> None:
    """Says on stderr how each file was read, and which rows were left out."""
    lines = [line for file in report.files for line in _describe(file)]
    for row in report.skipped_rows[:_SHOWN_ROWS]:
        lines.append(f"{row.file}, line {row.line}: skipped, {row.kind}: {row.name}")
    for error in report.errors[:_SHOWN_ROWS]:
        lines.append(f"{error.file}, line {error.line}: rejected, {error.message}")
    for lost in report.conflict_rows[:_SHOWN_ROWS]:
        lines.append(f"{lost.file}, line {lost.line}: merged, {lost.message}")
    if report.conflicts:
        lines.append(
            f"{report.conflicts:,} rows lost their URL to a later row with the same code."
            " If that column holds no short codes, give --map code= (or --map short_url=)."
        )
    if report.skipped > _SHOWN_ROWS:
        lines.append(f"{report.skipped - _SHOWN_ROWS:,} more rows were skipped; see --json.")
    if report.rejected > _SHOWN_ROWS:
        lines.append(f"{report.rejected - _SHOWN_ROWS:,} more rows were rejected; see --rejects.")
    lines += [f"Error: {file.name}: {file.error}" for file in report.files if file.error]
    if report.vectors_pending:
        lines.append(f"{report.vectors_pending:,} links await vectors: `snip embed` makes them.")
    for line in lines:
        say(printable(line))


def _describe(file: FileReport) -> list[str]:
    if not file.columns:
        return []
    dates = file.date_order and f"dates as {file.date_order}"
    lines = [
        f"{file.name}: {', '.join(filter(None, [file.format, file.encoding, dates]))}",
        "  taken: "
        + ", ".join(c if c == field else f"{c} as {field}" for c, field in file.columns.items()),
    ]
    if file.ignored_columns:
        lines.append(f"  ignored: {', '.join(file.ignored_columns)}")
    return lines


def _print_result(report: Report) -> None:
    counts = ["duplicates", "rejected", "skipped", "outdated", "pruned"]
    others = [f"{count:,} {name}" for name in counts if (count := getattr(report, name))]
    if report.dry_run:
        names = ["code", "url", "title", "tags", "created_at"]
        print_table(names, ([_brief(link[name]) for name in names] for link in report.preview))
        first = f"Dry run, nothing stored: {report.links:,} links"
        if report.would_prune is not None:
            others.append(f"{report.would_prune:,} to prune")
    else:
        first = ", ".join(
            f"{getattr(report, n):,} {n}" for n in ("created", "updated", "unchanged")
        )
    click.echo(", ".join([first, *others]))


def _brief(value: str | list[str] | None) -> str:
    text = ", ".join(value) if isinstance(value, list) else value or ""
    return text if len(text) <= 40 else f"{text[:37]}..."
