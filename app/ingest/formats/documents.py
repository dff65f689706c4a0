"""A folder of Markdown and text files: one link for each file."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from app import limits
from app.errors import SnipError
from app.ingest.records import ReadOptions, Record, Records, Skipped, unreadable
from app.ingest.sources import detect_encoding, read_text

_SUFFIXES = (".md", ".markdown", ".txt")
_FRONT_MATTER = re.compile(r"---\n(\w[\w-]*:.*?\n)---\n", re.DOTALL)
_STATED_TITLE = re.compile(r"^title: *(.+)", re.MULTILINE)
_CODE_BLOCK = re.compile(r"^```.*?(?:^```|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^# +(.+)|^(.+)\n===+$", re.MULTILINE)


def read(folder: Path, options: ReadOptions) -> Records:
    if options.base_url is None:
        raise unreadable("is a folder; give --base-url, the address that its files are under")
    for path in _files(folder):
        name = path.relative_to(folder).as_posix()
        if path.suffix.lower() not in _SUFFIXES or not path.is_file():
            yield Skipped(1, "not a .md or .txt file", name)
        elif not path.resolve().is_relative_to(folder.resolve()):
            yield Skipped(1, "points out of the folder", name)
        else:
            values = {"url": f"{options.base_url.rstrip('/')}/{quote(os.fsencode(name))}"}
            try:
                values |= _document(path, options.encoding)
            except (SnipError, OSError) as error:
                yield Record(1, values, part=name, problem=str(error))
            else:
                yield Record(1, values, part=name)


def _files(folder: Path) -> Iterator[Path]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _document(path: Path, encoding: str | None) -> dict[str, str]:
    if path.stat().st_size > 4 * limits.NOTES:
        raise unreadable(f"notes: is longer than {limits.NOTES} characters")
    text = "".join(read_text(path, encoding or detect_encoding(path))).replace("\r\n", "\n")
    title = None
    if front := _FRONT_MATTER.match(text):
        title, text = _STATED_TITLE.search(front[1]), text[front.end() :]
    title = title or _HEADING.search(_CODE_BLOCK.sub("", text))
    name = (title[1] or title[2]).strip().strip("\"'") if title else path.stem
    return {"title": name[: limits.TITLE], "notes": text.strip()}
