"""One URL on each line, with or without a title."""

import re
from pathlib import Path

from app.ingest.records import Record, Records, Skipped
from app.ingest.sources import read_lines
from app.ingest.values import WEB_ADDRESS, is_address

_BULLET = re.compile(r"(?:[-*•]|\d+[.)])\s+")
_MARKDOWN = re.compile(r"\[(?P<title>[^\]]*)\]\((?P<url>\S+)\)(?:[\s:–—-]+(?P<notes>.*))?")
_PLAIN = re.compile(r"[<\"]?(?P<url>\S+?)[>\"]?(?:\s++(?:[|–—-]\s++)?(?P<title>[^\t]*))?")
_REMARKS = ("#", "```")


def _values(line: str) -> dict[str, str]:
    bullet = _BULLET.match(line)
    line = line[bullet.end() :] if bullet else line
    found = _MARKDOWN.fullmatch(line) or _PLAIN.fullmatch(line)
    if found is None or not is_address(found["url"]):
        return {"url": line}
    return {name: text for name, text in found.groupdict().items() if text}


def fits(head: list[str]) -> bool:
    lines = [line for line in map(str.strip, head) if line and not line.startswith(_REMARKS)]
    urls = [_values(line)["url"] for line in lines]
    urls = [url for url in urls if is_address(url) and "\t" not in url]
    bare = [url for url in urls if " " not in url]
    # A separator on every line, outside any query, makes it a table that lacks its header.
    is_table = any(all(mark in url.partition("?")[0] for url in urls) for mark in ",;")
    return not is_table and (2 * len(bare) > len(lines) or any(map(WEB_ADDRESS.match, bare)))


def read(path: Path, encoding: str) -> Records:
    for number, line in enumerate(map(str.strip, read_lines(path, encoding)), 1):
        if line.startswith(_REMARKS):
            yield Skipped(number, "comment", line)
        elif line:
            yield Record(number, _values(line))
