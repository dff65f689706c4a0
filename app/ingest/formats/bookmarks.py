"""Bookmark HTML, as browsers, Pocket, linkding and Shaarli write it.

These files only look like HTML. Their text is often not escaped, so an HTML parser would lose
everything after a title that mentions <script>, and turn &copy=2 in a URL into a sign.
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5
from pathlib import Path
from typing import Any

from app.ingest.records import Record, Records
from app.ingest.sources import check_record_size, read_text

_ITEM = re.compile(r"<dt>\s{0,200}<(?:a|h3)\b", re.IGNORECASE)
_ANCHOR_START = re.compile(r"<a\s", re.IGNORECASE)
_ANCHOR = re.compile(r"""<a\s((?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+)>""", re.IGNORECASE)
_CITED = re.compile(r"<a\s([^<>]*+)>", re.IGNORECASE)
_ANCHOR_END = re.compile(r"</a\s*>", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""([\w-]++)(?:\s*+=\s*+(?:"([^"]*)"|'([^']*)'|(\S*)))?""")
_NOTES = re.compile(r"\s*+<dd>(.*?)(?:</?dl>|</dd>|<hr>\s*+$|$)", re.IGNORECASE | re.DOTALL)
_FOLDER = re.compile(r"<h3[^<>]*>([^<]*)|<(/?)dl>", re.IGNORECASE)
_ENTITY = re.compile(r"&(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|\w{2,32};)")
_MARKUP = re.compile(r"<[^<>]*>")
_READ = {"href", "add_date", "time_added", "tags", "description"}


def read(path: Path, encoding: str) -> Records:
    netscape = any("<dt>" in piece.lower() for piece in read_text(path, encoding))
    folders: list[str] = []
    heading = ""
    for first, entry in _entries(read_text(path, encoding), _ITEM if netscape else _ANCHOR_START):
        line, end = first, 0
        while start := _ANCHOR_START.search(entry, end):
            line += entry.count("\n", end, start.start())
            anchor = _ANCHOR.match(entry, start.start())
            if anchor is None:
                yield Record(line, {}, problem="the <a> tag is cut short", text=entry)
                break
            values, end = _bookmark(entry, anchor, netscape)
            if "href" in values:
                values["folder"] = [name for name in folders[-20:] if name]
                yield Record(line, values, bookmark=True)
                yield from (
                    Record(line, link, bookmark=True) for link in _cited(entry, anchor, end)
                )
            line += entry.count("\n", start.start(), end)
        for found in _FOLDER.finditer(entry, end):
            if found[1] is not None:
                heading = _unescape(found[1])
            elif found[2]:
                del folders[-1:]
            else:
                folders.append(heading)
                heading = ""


def _entries(pieces: Iterator[str], boundary: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    """The text from each bookmark to the next, with its line."""
    line, rest, fresh, size = 1, "", [], 0
    for piece in pieces:
        fresh.append(piece)
        size += len(piece)
        if size > max(len(rest), 1 << 16):
            *whole, rest = _split(rest + "".join(fresh), boundary)
            fresh, size = [], 0
            for entry in whole:
                yield line, entry
                line += entry.count("\n")
            check_record_size(len(rest), line)
    for entry in _split(rest + "".join(fresh), boundary):
        yield line, entry
        line += entry.count("\n")


def _split(text: str, boundary: re.Pattern[str]) -> list[str]:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    cuts = [found.start() for found in boundary.finditer(text)]
    return [text[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def _cited(entry: str, anchor: re.Match[str], end: int) -> Iterator[dict[str, Any]]:
    """Links in a bookmark's notes. They have no title, so they never rename a real bookmark."""
    for tag in _CITED.finditer(entry, anchor.end(), end):
        if href := _attributes(tag[1]).get("href"):
            yield {"href": href}


def _attributes(text: str) -> dict[str, Any]:
    return {
        name.lower(): _unescape("".join(spellings))
        for name, *spellings in _ATTRIBUTE.findall(text)
        if name.lower() in _READ
    }


def _bookmark(entry: str, anchor: re.Match[str], netscape: bool) -> tuple[dict[str, Any], int]:
    values = _attributes(anchor[1])
    if closing := _ANCHOR_END.search(entry, anchor.end()):
        title, end = entry[anchor.end() : closing.start()], closing.end()
    else:
        title, end = entry[anchor.end() :].partition("\n")[0], len(entry)
    values["title"] = _unescape(title if netscape else " ".join(_MARKUP.sub("", title).split()))
    if "tags" in values:
        values["tags"] = values["tags"].split(",")
    if notes := _NOTES.match(entry, end):
        values["notes"], end = _unescape(notes[1]), notes.end(1)
    return values, end


def _unescape(text: str) -> str:
    """Only whole entities, with their semicolon."""
    return _ENTITY.sub(
        lambda found: html.unescape(found[0]) if "#" in found[0] else html5.get(found[1], found[0]),
        text,
    ).strip()
