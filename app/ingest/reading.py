"""One file, from its records to valid rows, with an account of everything else in it."""

from collections.abc import Callable, Iterator

from app.errors import SnipError
from app.ingest import limits
from app.ingest.columns import Layout, find_layout, no_url_column
from app.ingest.dates import find_order
from app.ingest.records import DateOrder, Reader, ReadOptions, Record, Skipped, unreadable
from app.ingest.rejects import REASON, Rejects
from app.ingest.report import FileReport, Report, SkippedRow, legible
from app.ingest.rows import Row, first_value, make_row
from app.ingest.values import WEB_ADDRESS
from app.progress import Advance

_ROWS_A_STEP = 1_000

# From what a row's owner_id says, if anything, to its owner. Raises ValueError to reject the row.
OwnerRule = Callable[[str | None], int]


class FileReading:
    def __init__(
        self, reader: Reader, options: ReadOptions, file: FileReport, report: Report
    ) -> None:
        self._reader, self._options, self._file, self._report = reader, options, file, report
        self._order = options.date_order
        self._names: dict[str, None] = {}
        file.format, file.encoding = reader.format, reader.encoding

    def rows(
        self, owner_of: OwnerRule, rejects: Rejects, advance: Advance
    ) -> Iterator[tuple[int, str, int, Row]]:
        """(owner, part, line, row) for each valid row. Raises SnipError if there is none."""
        count, first_problem, last_layout = 0, "", None
        for record in self._reader.read():
            if isinstance(record, Skipped):
                self._skip(record)
                continue
            layout = self._layout(record)
            if layout is not last_layout:
                self._note_columns(record, layout)
                last_layout = layout
            try:
                if record.problem:
                    raise ValueError(record.problem)
                if (record.bookmark or layout.pinboard) and self._skips_bookmark(record, layout):
                    continue
                row = make_row(record.values, layout, self._date_order)
                owner = owner_of(row.owner)
            except ValueError as error:
                rejects.add(self._file.name, record, str(error))
                first_problem = first_problem or f"line {record.line}: {error}"
                continue
            yield owner, record.part, record.line, row
            count += 1
            if count % _ROWS_A_STEP == 0:
                advance(_ROWS_A_STEP)
        advance(count % _ROWS_A_STEP)
        self._file.rows = count
        if not count:
            raise self._no_links(first_problem)

    def _no_links(self, first_problem: str) -> SnipError:
        if self._names and "url" not in self._file.columns.values():
            return unreadable(no_url_column(self._names))
        if first_problem:
            return unreadable(f"no links: every row was rejected ({first_problem})")
        return unreadable("no links: it holds no row with a web address")

    def _layout(self, record: Record) -> Layout:
        return find_layout(tuple(record.values), self._options.columns, record.url_column)

    def _note_columns(self, record: Record, layout: Layout) -> None:
        if self._names.keys() >= record.values.keys() or len(self._names) > limits.LISTED_COLUMNS:
            return
        self._names |= dict.fromkeys(list(record.values)[: limits.LISTED_COLUMNS])
        taken = self._file.columns
        taken |= {legible(c): field for field, found in layout.columns.items() for c in found}
        ignored = (legible(name) for name in self._names if name != REASON)
        self._file.ignored_columns = [name for name in ignored if name not in taken]

    def _skips_bookmark(self, record: Record, layout: Layout) -> bool:
        url = str(first_value(record.values, layout, "url") or "")
        if WEB_ADDRESS.match(url) or not (record.bookmark or ":" in url):
            return False
        title = first_value(record.values, layout, "title")
        name = f"{str(title)[:80]} ({url[:60]})" if title else url
        self._skip(Skipped(record.line, "not a web link", name))
        return True

    def _skip(self, skipped: Skipped) -> None:
        self._report.skipped += 1
        if len(self._report.skipped_rows) < limits.LISTED_ERRORS:
            line, kind, name = skipped
            row = SkippedRow(file=self._file.name, line=line, kind=kind, name=name[:200])
            self._report.skipped_rows.append(row)

    def _date_order(self) -> DateOrder:
        """Reads the whole column ahead, the first time that a date needs it."""
        self._order = self._order or find_order(self._dates())
        self._file.date_order = self._order
        return self._order

    def _dates(self) -> Iterator[tuple[int, str]]:
        for record in self._reader.read():
            if isinstance(record, Record) and not record.problem:
                value = first_value(record.values, self._layout(record), "created_at")
                if isinstance(value, str):
                    yield record.line, " ".join(value.split())
