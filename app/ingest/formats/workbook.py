"""Excel workbooks. Every sheet that has a URL column is read."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from app.errors import SnipError
from app.ingest import limits
from app.ingest.formats.table import TableRow, holds_url, read_table
from app.ingest.records import ColumnChoices, Record, Records, Skipped, unreadable
from app.ingest.sources import unpacked_limit
from app.ingest.values import as_text

# Its warnings are about styles and extensions, which are not read.
warnings.filterwarnings("ignore", module="openpyxl")


def read(path: Path, choices: ColumnChoices) -> Records:
    try:
        _check_archive(path)
        with path.open("rb") as file:
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
            with closing(book):
                yield from _read_sheets(book.worksheets, choices)
    except SnipError:
        raise
    except Exception as error:  # damage surfaces as any error of zipfile, XML or openpyxl
        raise unreadable(f"is a damaged workbook ({error}); save it again, or as CSV") from None


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    if not any(re.fullmatch(r"xl/workbook\w*\.xml", name) for name in sizes):
        raise unreadable(
            "is a zip archive but no .xlsx workbook; unpack it, or save it as .xlsx or CSV"
        )
    in_memory = sum(size for name, size in sizes.items() if "worksheets/" not in name)
    if sum(sizes.values()) > unpacked_limit(path) or in_memory > limits.WORKBOOK_TEXT_BYTES:
        raise unreadable("unpacks to more than the limit for a workbook; save it as CSV")


def _read_sheets(sheets: list[Any], choices: ColumnChoices) -> Records:
    refusals = []
    for sheet in sheets:
        try:
            part = sheet.title if len(sheets) > 1 else ""
            yield from read_table(_rows(sheet), choices, part=part)
        except SnipError as refusal:
            refusals.append((sheet, refusal))
    if refusals and len(refusals) == len(sheets):
        raise refusals[0][1]
    for sheet, reason in refusals:
        yield from _left_out(sheet, reason.message.removeprefix("no links: "))


def _left_out(sheet: Any, reason: str) -> Records:
    """A sheet that cannot be read is skipped, but any links in it are rejected."""
    yield Skipped(1, "sheet without a url column", sheet.title)
    for row in _rows(sheet):
        if holds_url(row.cells):
            yield Record(row.line, {}, sheet.title, problem=reason, text="\t".join(row.cells))


def _rows(sheet: Any) -> Iterator[TableRow]:
    sheet.reset_dimensions()  # some writers state too small a size
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield TableRow(number, [_shown(cell) for cell in cells])


def _shown(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    # 7 in the format 000 is the code 007.
    zeros = cell.number_format
    return as_text(value).zfill(0 if zeros.strip("0") else len(zeros))
