"""Rejected rows: counted, listed, and written out to be mended and loaded again."""

import csv
import json
import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, TextIO

from app.export.cells import to_cell
from app.ingest import limits
from app.ingest.records import Record
from app.ingest.report import Report, RowError, place

REASON = "rejected_because"


class Rejects:
    def __init__(self, report: Report, spool: IO[bytes] | None) -> None:
        """Rows are kept for `write` only if there is a `spool`."""
        self._report = report
        self._spool = spool
        self._tables: set[tuple[str, tuple[str, ...]]] = set()

    def add(self, file: str, record: Record, message: str) -> None:
        self._report.rejected += 1
        if len(self._report.errors) < limits.LISTED_ERRORS:
            error = RowError(file=place(file, record.part), line=record.line, message=message)
            self._report.errors.append(error)
        if self._spool:
            pickle.dump((record, f"line {record.line}: {message}"), self._spool)
            if len(self._tables) < 2:
                self._tables.add((record.separator, tuple(record.values)))

    def write(self, path: Path) -> None:
        """As CSV if all came from tables with the same columns, else as JSON Lines."""
        separator, names = next(iter(self._tables), ("", ()))
        with path.open("w", encoding="utf-8", errors="replace", newline="") as out:
            if separator and len(self._tables) == 1:
                self._write_table(out, separator, names)
            else:
                self._write_lines(out)

    def _rows(self) -> Iterator[tuple[Record, str]]:
        if self._spool:
            self._spool.seek(0)
            for _ in range(self._report.rejected):
                yield pickle.load(self._spool)

    def _write_table(self, out: TextIO, separator: str, names: tuple[str, ...]) -> None:
        writer = csv.writer(out, delimiter=separator)
        kept = [name for name in names if name != REASON]
        writer.writerow(map(to_cell, [REASON, *kept]))
        for record, reason in self._rows():
            cells = [record.values[name] for name in kept]
            if record.problem:
                # Its cells are in doubt, so it goes out as it came, and fails until it is mended.
                line = _defused(record.text.rstrip("\r\n"), separator)
                lead = "" if REASON in names else '"' + reason.replace('"', '""') + f'"{separator}'
                out.write(f"{lead}{line}\r\n")
            else:
                writer.writerow(map(to_cell, [reason, *cells]))

    def _write_lines(self, out: TextIO) -> None:
        for record, reason in self._rows():
            if record.problem and record.text:
                out.write(_defused(" ".join(record.text.splitlines()), record.separator) + "\n")
            else:
                values: dict[str, Any] = {**record.values, REASON: reason}
                out.write(json.dumps(values, ensure_ascii=False, default=str) + "\n")


def _defused(line: str, separator: str) -> str:
    """Wherever a cell of this unparsed line may begin, a formula becomes text."""
    if not separator:
        return line
    pieces = []
    for piece in line.split(separator):
        text = piece.lstrip(' "')
        guard = "'" if text.startswith(("=", "+", "-", "@")) else ""
        pieces.append(piece.removesuffix(text) + guard + text)
    return separator.join(pieces)
