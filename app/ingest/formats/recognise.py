"""Tell a file's format by its content."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import dropwhile, islice
from pathlib import Path

from app.ingest.formats import bookmarks, delimited, documents, json_lines, json_tree, url_list
from app.ingest.formats.table import missing_header
from app.ingest.limits import ROWS_ABOVE_HEADER
from app.ingest.records import Reader, ReadOptions, unreadable
from app.ingest.sources import detect_encoding, read_text

_REFUSED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file; save it as .xlsx or CSV",
    b"mozLz40": "a compressed Firefox backup; export the bookmarks as HTML or JSON",
    b"SQLite format 3": "an SQLite database; export its links as CSV or HTML",
    b"bplist": "a Safari property list; export the bookmarks as HTML",
    b"%PDF-": "a PDF file; export the links as CSV",
    b"{\\rtf": "an RTF file; save it as plain text",
    b"\x1f\x8b": "compressed twice; unpack it first",
    b"BZh9": "a bzip2 file; unpack it first",
    b"\xfd7zXZ": "an xz file; unpack it first",
    b"\x28\xb5\x2f\xfd": "a zstd file; unpack it first",
}
_HTML = re.compile(r"<(?:!doctype (?:html|netscape)|html|dl|dt|a\s)", re.IGNORECASE)
_XML = re.compile(r"(?:<[?!][^>]*>\s*)*+<(rss|feed|rdf|opml|posts|xbel|urlset)\b", re.IGNORECASE)
_JSON = re.compile(r'\{\s*["}]|\[\s*[{\["\]]')


def open_reader(path: Path, options: ReadOptions) -> Reader:
    if path.is_dir():
        return Reader("folder", None, partial(documents.read, path, options))
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith(b"PK\x03\x04"):
        from app.ingest.formats import workbook  # openpyxl is slow to import

        return Reader("xlsx", None, partial(workbook.read, path, options.columns))
    for signature, kind in _REFUSED.items():
        if start.startswith(signature):
            raise unreadable(f"is {kind}")
    encoding = options.encoding or detect_encoding(path)
    head = list(islice(_from_first_content(read_text(path, encoding)), 2 * ROWS_ABOVE_HEADER))
    text = "".join(head).lstrip()
    if not text:
        raise unreadable("no links: the file is empty")
    if text.startswith("<"):
        if _XML.match(text) or not _HTML.search(text):
            raise unreadable(
                "is XML or RSS, which Snip does not read; export as CSV, JSON or bookmark HTML"
            )
        return Reader("html", encoding, partial(bookmarks.read, path, encoding))
    if _JSON.match(text) or json_lines.has_whole_records(head[:3], options.columns):
        if json_lines.fits(head, options.columns):
            return Reader("jsonl", encoding, partial(json_lines.read, path, encoding))
        return Reader("json", encoding, partial(json_tree.read, path, encoding, options.columns))
    separator, named = delimited.find_separator(head, options.columns)
    if not named and url_list.fits(head):
        return Reader("urls", encoding, partial(url_list.read, path, encoding))
    if "\0" in text and not named:
        raise unreadable("no links: it is not text, or its --encoding must be named")
    if separator is None:
        raise missing_header([re.split(r"[,;\t|]", line.strip()) for line in head])
    read = partial(delimited.read, path, encoding, separator, options.columns)
    return Reader("tsv" if separator == "\t" else "csv", encoding, read)


def _from_first_content(lines: Iterator[str]) -> Iterator[str]:
    return dropwhile(lambda line: not line.strip() or json_lines.is_remark(line), lines)
