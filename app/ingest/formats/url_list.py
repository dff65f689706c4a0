"""One URL on each line, with or without a title."""

import re
from pathlib import Path

from app.ingest.records import Record, Records, Skipped
from app.ingest.sources import read_lines
from app.ingest.values import WEB_ADDRESS, is_address

_BULLET = re.compile(r"(?:[-*•]|\d+[.)])\s+")
_MARKDOWN = re.compile(r"\[(?P<title>[^\]]*)\]\((?P<url>\S+)\)(?:[\s:–—-]+(?P<notes>.*))?")
_PLAIN = re.compile(r"[<\"]?(?P<url>\S+?)[>\"]?(?:\s++(?:[|–—-]\s++)?(?P<title>[^\t]*))?")
# Commas and semicolons as URLs have them: Paris,_Texas  ;id=1  @48.1,11.5,12z  ?ids=1,2
_WITHIN_URL = re.compile(r"[,;](?:[_+%]|\w+=)|\.\d++,-?\d++\.\d[\w.,-]*")
_WITHIN_QUERY = re.compile(r"[,;][a-z\d-]")
_CELL_OF_WORDS = re.compile(r'[^\s,;]++[,;](?:\s|"|[A-Z]\S*\s)')
_REMARKS = ("#", "```")


def _values(line: str) -> dict[str, str]:
    bullet = _BULLET.match(line)
    line = line[bullet.end() :] if bullet else line
    found = _MARKDOWN.fullmatch(line) or _PLAIN.fullmatch(line)
    if found is None or not is_address(found["url"]):
        return {"url": line}
    return {name: text for name, text in found.groupdict().items() if text}


def _has_cells(url: str) -> bool:
    path, _, query = _WITHIN_URL.sub("", url).partition("?")
    return any(mark in path + _WITHIN_QUERY.sub("", query) for mark in ",;")


def fits(head: list[str]) -> bool:
    lines = [line for line in map(str.strip, head) if line and not line.startswith(_REMARKS)]
    urls = [_values(line)["url"] for line in lines]
    urls = [url for url in urls if is_address(url) and "\t" not in url]
    bare = [url for url in urls if " " not in url]
    is_table = 2 * sum(map(_has_cells, urls)) > len(urls)  # one that lacks its header
    return not is_table and (2 * len(bare) > len(lines) or any(map(WEB_ADDRESS.match, bare)))


def read(path: Path, encoding: str) -> Records:
    for number, line in enumerate(map(str.strip, read_lines(path, encoding)), 1):
        if line.startswith(_REMARKS):
            yield Skipped(number, "comment", line)
        elif WEB_ADDRESS.match(line) and _CELL_OF_WORDS.match(line):
            problem = "has a comma or semicolon after its URL; put only a space before a title"
            yield Record(number, {}, problem=problem, text=line)
        elif line:
            yield Record(number, _values(line))
