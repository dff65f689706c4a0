"""Ingest, from files to searchable links. The command and the upload route both call this."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from app.context import Snip
from app.errors import SnipError
from app.ingest import limits
from app.ingest.columns import is_chosen
from app.ingest.formats.recognise import open_reader
from app.ingest.owners import owner_rule
from app.ingest.pruning import count_lacking, prune
from app.ingest.reading import FileReading
from app.ingest.records import ReadOptions, Record
from app.ingest.rejects import Rejects
from app.ingest.report import FileReport, Report, RowError, legible, place
from app.ingest.sources import Source, plain_path
from app.ingest.staging import Staged, Staging, open_staging
from app.links.model import LinkInput
from app.links.writing import Write, write_links
from app.progress import Advance, Progress, no_progress
from app.upkeep.embedding import count_pending
from app.upkeep.finishing import embedding_meanwhile, finish_vectors
from app.vectors.backlog import Priority, database_time

_PREVIEW_LINKS = 10


@dataclass(frozen=True)
class IngestOptions:
    owner_id: int | None = None  # without it, each row names its owner
    reading: ReadOptions = field(default_factory=ReadOptions)
    overwrite: bool = False
    prune: bool = False
    wait: bool = True
    dry_run: bool = False
    rejects: Path | None = None
    index: bool = True  # without `wait`: whether to index and vacuum if no vector is pending


def ingest(
    connect: Callable[[], Snip],
    sources: Sequence[Source],
    options: IngestOptions,
    progress: Progress = no_progress,
) -> Report:
    """Reads every source, and only then stores.

    A file that cannot be used stores nothing, and has its `error` in the report. A dry run calls
    `connect` only to look up an owner's name, or to count what it would prune.
    """
    report = Report(dry_run=options.dry_run)
    began = _now(connect()) if options.prune and not options.dry_run else None
    with ExitStack() as stack:
        staging = stack.enter_context(open_staging())
        rejects = Rejects(report, stack.enter_context(TemporaryFile()) if options.rejects else None)

        def reject(row: Staged, message: str) -> None:
            values = {name: value for name, value in row.fields.items() if value is not None}
            values.pop("vectors", None)
            if options.owner_id is None:
                values["owner_id"] = row.owner_id
            rejects.add(row.file, Record(row.line, values, row.part), message)

        with progress("Reading", None) as advance:
            for source in sources:
                _stage(connect, source, options, staging, report, rejects, advance)
        _check_chosen_columns(report, options.reading)
        report.duplicates = staging.merge_duplicates(reject, partial(_note_conflict, report))
        owners = staging.links_by_owner()
        report.links, report.owners = sum(owners.values()), len(owners)
        if options.dry_run:
            report.preview = list(islice(_previews(staging), _PREVIEW_LINKS))
        elif owners:
            meanwhile = embedding_meanwhile(connect(), owners) if options.wait else nullcontext()
            with meanwhile, progress("Storing", report.links) as advance:
                for batch in staging.batches():
                    _store(connect(), batch, options, report, reject)
                    advance(len(batch))
        if options.rejects:
            rejects.write(options.rejects)
        if options.prune and report.whole:
            if began:
                report.pruned = prune(connect(), staging, began)
            else:
                report.would_prune = count_lacking(connect(), staging)
    if owners and not options.dry_run:
        pending = 0 if options.wait else count_pending(connect(), owners.keys())
        if options.wait or (options.index and not pending):
            finish_vectors(connect(), owners.keys(), progress)
        report.vectors_pending = pending
    return report


def _now(snip: Snip) -> datetime:
    with snip.database.transaction() as conn:
        return database_time(conn)


def _stage(
    connect: Callable[[], Snip],
    source: Source,
    options: IngestOptions,
    staging: Staging,
    report: Report,
    rejects: Rejects,
    advance: Advance,
) -> None:
    file = FileReport(name=source.name)
    report.files.append(file)
    try:
        with TemporaryDirectory(prefix="snip-ingest-") as scratch:
            reader = open_reader(plain_path(source.content, Path(scratch)), options.reading)
            reading = FileReading(reader, options.reading, file, report)
            owner_of = owner_rule(connect, options.owner_id, file, options.dry_run)
            staging.add(file.name, reading.rows(owner_of, rejects, advance))
    except SnipError as error:
        if error.code != "invalid_file":
            raise
        file.error = legible(error.message)
    except OSError as error:
        file.error = f"cannot be read: {error.strerror or error}"


def _note_conflict(report: Report, lost: Staged, kept: Staged) -> None:
    report.conflicts += 1
    if len(report.conflict_rows) < limits.LISTED_ERRORS:
        message = (
            f"{lost.fields['url'][:200]} gives way to {kept.fields['url'][:200]},"
            f" which has the same code, {kept.fields['code']!r}"
        )
        file = place(lost.file, lost.part)
        report.conflict_rows.append(RowError(file=file, line=lost.line, message=message))


def _check_chosen_columns(report: Report, options: ReadOptions) -> None:
    names = [name for file in report.files for name in (*file.columns, *file.ignored_columns)]
    for _, choice in options.columns:
        if names and choice and not any(is_chosen(name, choice) for name in names):
            listed = ", ".join(names[:20])
            raise SnipError("invalid_file", f"--map: there is no column {choice!r} among {listed}.")


def _previews(staging: Staging) -> Iterator[dict[str, object]]:
    for row in chain.from_iterable(staging.batches()):
        link = _write(row).link
        shown = link.model_dump(mode="json") | dict(zip(("domain", "code"), link.key, strict=True))
        yield {"owner_id": row.owner_id or None, **shown, "notes": link.notes and link.notes[:500]}


def _write(row: Staged) -> Write:
    fields = row.fields.copy()
    vectors = fields.pop("vectors")
    return Write(row.owner_id, LinkInput.model_construct(set(), **fields), vectors)


def _store(
    snip: Snip,
    batch: list[Staged],
    options: IngestOptions,
    report: Report,
    reject: Callable[[Staged, str], None],
) -> None:
    writes = list(map(_write, batch))
    results = write_links(snip, writes, merge=not options.overwrite, priority=Priority.BULK)
    statuses = [result.status for result in results]
    report.created += statuses.count("created")
    report.updated += statuses.count("updated")
    report.unchanged += statuses.count("unchanged")
    report.outdated += statuses.count("skipped")
    for row, result in zip(batch, results, strict=True):
        if result.status == "rejected":
            reject(row, result.message or "")
