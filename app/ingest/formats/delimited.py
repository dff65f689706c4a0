"""CSV, with commas, semicolons, tabs or bars."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from app.ingest import limits
from app.ingest.formats.table import TableRow, find_header, read_table
from app.ingest.records import ColumnChoices, Records, unreadable
from app.ingest.sources import read_lines
from app.ingest.values import is_web_address
from app.links.row import PUBLIC_FIELDS

_EXPORTED = set(PUBLIC_FIELDS)

csv.field_size_limit(limits.RECORD_CHARACTERS)


def find_separator(head: list[str], choices: ColumnChoices) -> tuple[str | None, bool]:
    """The separator that gives the best header, and whether that header names a URL column."""
    scores = {}
    # A single column ties; the tab wins then, because URLs hold commas.
    for separator in "\t,;|":
        filled = (row.cells for row in _rows(iter(head), separator) if any(row.cells))
        header = find_header(list(islice(filled, limits.ROWS_ABOVE_HEADER)), choices)
        if header and (header.position >= 0 or not header.url_column):
            scores[separator] = (not header.url_column, header.score(choices))
    if not scores:
        return None, False
    best = max(scores, key=scores.__getitem__)
    named, score = scores[best]
    if not named and score.width == 1:
        return None, False
    return best, named


def read(path: Path, encoding: str, separator: str, choices: ColumnChoices) -> Records:
    return read_table(_rows(read_lines(path, encoding), separator), choices, separator)


class _Lines:
    """Lines that can be given back, so that a stray quote costs one row and not all the rest."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines
        self._again: deque[str] = deque()
        self._taken: list[str] = []
        self._size = 0
        self._reread = 0
        self.number = 1

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if self._size > limits.RECORD_CHARACTERS:
            raise csv.Error
        line = self._again.popleft() if self._again else next(self._lines)
        self._taken.append(line)
        self._size += len(line)
        return line

    @property
    def spans_lines(self) -> bool:
        return len(self._taken) > 1

    def finish_row(self) -> str:
        text = "".join(self._taken)
        self.number += len(self._taken)
        self._taken, self._size = [], 0
        return text

    def keep_first_line(self) -> None:
        self._reread += len(self._taken) - 1
        if self._reread > 1_000_000 + 10 * self.number:
            raise unreadable(f"its quotes do not pair up, from line {self.number} or before")
        self._again.extendleft(reversed(self._taken[1:]))
        del self._taken[1:]


def _rows(source: Iterator[str], separator: str) -> Iterator[TableRow]:
    lines = _Lines(source)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    is_export = False  # Snip's own quotes are right, whatever the notes look like
    while True:
        try:
            for cells in reader:
                is_export = is_export or (lines.number == 1 and _EXPORTED.issubset(cells))
                if lines.spans_lines and not is_export and _swallows_rows(cells, separator):
                    raise csv.Error
                yield TableRow(lines.number, cells, lines.finish_row())
            return
        except csv.Error:
            lines.keep_first_line()
            yield _misquoted(lines.number, lines.finish_row(), separator)


def _swallows_rows(cells: list[str], separator: str) -> bool:
    """Whether a cell's lines are really rows, between a stray quote and one such as 27"."""
    for position, cell in enumerate(cells[: limits.COLUMNS]):
        rows = [line.split(separator) for line in cell.splitlines() if line]
        if len(rows) < 2:
            continue
        first, *others = cells[:position] + rows[0], *rows[1:-1], rows[-1] + cells[position + 1 :]
        if len(first) < len(cells):
            continue
        whole = [row for row in others if len(row) in (len(cells), len(first))]
        columns = [x for x, text in enumerate(first[: len(cells)]) if is_web_address(text)]
        if any(2 * sum(is_web_address(row[x]) for row in whole) >= len(others) for x in columns):
            return True
    return False


def _misquoted(number: int, text: str, separator: str) -> TableRow:
    cells = [cell.strip() for cell in text.split(separator)]
    # Writers that never quote leave cells such as: "Best" shoes
    if not any(cell.count('"') % 2 or cell[:1] == cell[-1:] == '"' for cell in cells):
        return TableRow(number, cells, text)
    return TableRow(number, cells, text, 'has a quote that is not closed, or not doubled as ""')
