"""Rows and columns, from CSV or a sheet: find the header, then name each row's cells."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from app.errors import SnipError
from app.export.cells import from_cell
from app.ingest.columns import find_layout, has_url, no_url_column
from app.ingest.limits import COLUMNS, ROWS_ABOVE_HEADER
from app.ingest.records import ColumnChoices, Record, Records, Skipped, unreadable
from app.ingest.values import is_web_address

_URL = re.compile(r"\s*(?:https?://|www\.)\S+\s*$", re.IGNORECASE)


class TableRow(NamedTuple):
    line: int
    cells: list[str]
    text: str = ""
    problem: str = ""


class Score(NamedTuple):
    """How much a row looks like the header. The first difference decides."""

    is_a_row: bool
    known_fields: int
    width: int


class Header(NamedTuple):
    position: int  # -1 where the first row is already data
    names: tuple[str, ...]
    url_column: str = ""  # set where no name gave it away

    def score(self, choices: ColumnChoices) -> Score:
        known = find_layout(self.names, choices).columns
        return Score(self.position >= 0, len(known), len(self.names))


def find_header(rows: Sequence[list[str]], choices: ColumnChoices) -> Header | None:
    """The row that names most fields, else the one above a single column of URLs."""
    best: Header | None = None
    for position, cells in enumerate(rows):
        if best and _is_data_under(best, cells, choices):
            if sum(map(bool, rows[best.position])) > 1:
                break
            continue
        if holds_url(cells):
            if best and best.score(choices).known_fields > 1:
                break
            continue
        header = Header(position, _name_columns(cells))
        # Numbered columns come last, or any row with a gap could pass for the header.
        named = tuple(name for name in map(str.strip, cells) if name)
        if has_url(named, choices) and (
            best is None or header.score(choices) > best.score(choices)
        ):
            best = header
    return best or _header_by_content(rows, choices)


def holds_url(cells: list[str]) -> bool:
    return any(map(_URL.match, cells))


def _is_data_under(header: Header, cells: list[str], choices: ColumnChoices) -> bool:
    values = dict(zip(header.names, cells, strict=False))
    columns = find_layout(header.names, choices).columns.get("url", ())
    return any(is_web_address(values.get(column, "")) for column in columns)


def _header_by_content(rows: Sequence[list[str]], choices: ColumnChoices) -> Header | None:
    numbered = Header(-1, _name_columns([""] * max(map(len, rows), default=0)))
    if has_url(numbered.names, choices):
        return numbered
    urls = [(y, x) for y, row in enumerate(rows) for x, cell in enumerate(row) if _URL.match(cell)]
    if len({x for _, x in urls}) != 1:
        return None
    first, column = urls[0]
    above = [y for y in range(first) if "".join(rows[y][column : column + 1]).strip()]
    if above:
        names = _name_columns(rows[above[-1]])
        return Header(above[-1], names, names[column])
    if all(sum(map(bool, row)) <= 1 for row in rows):
        return numbered._replace(url_column=numbered.names[column])
    return None


def _name_columns(cells: list[str]) -> tuple[str, ...]:
    names: dict[str, None] = {}
    for number, cell in enumerate(cells[:COLUMNS], 1):
        name = cell.strip() or f"column {number}"
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return tuple(names)


def missing_header(rows: Sequence[list[str]]) -> SnipError:
    first = next((row for row in rows if any(row)), None)
    if first is None:
        return unreadable("no links: it is empty")
    if holds_url(first):
        return unreadable(
            "no links: no header row names a url column; add one, or give the columns by"
            " number, as in --map url=2 --map title=3"
        )
    return unreadable(no_url_column(filter(None, first)))


def read_table(
    rows: Iterator[TableRow], choices: ColumnChoices, separator: str = ",", part: str = ""
) -> Records:
    filled = (row for row in rows if row.problem or "".join(row.cells).strip(" \t\r\n\0\x1a\xa0"))
    top = list(islice(filled, ROWS_ABOVE_HEADER))
    header = find_header([row.cells for row in top], choices)
    if header is None:
        raise missing_header([row.cells for row in top])
    if header.position >= 0 and any(top[header.position].cells[COLUMNS:]):
        raise unreadable(f"has more than {COLUMNS:,} columns")
    for row in top[: max(header.position, 0)]:
        yield Skipped(row.line, "above the header", " ".join(row.cells).strip())
    header_cells = top[header.position].cells if header.position >= 0 else None
    names, width = header.names, len(header.names)
    for row in chain(top[header.position + 1 :], filled):
        line, cells, text, problem = row
        if cells == header_cells:
            yield Skipped(line, "repeated header", " ".join(cells))
            continue
        if text.rstrip() == "```":
            yield Skipped(line, "comment", "```")
            continue
        if len(cells) < width:
            cells += [""] * (width - len(cells))
        elif text and len(cells) > width and "".join(cells[width:]).strip():
            problem = (
                f"has {len(cells)} cells, but the header has {width};"
                f" put quotes around text that holds {separator!r}"
            )
        values = dict(zip(names, map(from_cell, cells), strict=False))
        yield Record(
            line,
            values,
            part,
            separator=separator,
            url_column=header.url_column,
            problem=problem,
            text=text,
        )
