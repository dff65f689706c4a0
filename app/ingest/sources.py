"""From a path or a stream to plain bytes on disk, and from those to text."""

import codecs
import gzip
import io
import re
import shutil
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import chardet

from app.ingest import limits
from app.ingest.records import unreadable

_BLOCK = 64 * 1024
_CELL = re.compile(r'[^,;"<>\t\r\n]+')
UNDECODED = re.compile("[\ud800-\udfff]")
_SAMPLE_CELLS = 30
_NOISE = 0.05  # the confidence that chardet may have in any encoding, given a word or two
# What today's programs save. Each rarer candidate would only add wrong guesses on short files.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874"),
    *("cp932", "cp949", "gb18030", "big5"),
)


class Source(NamedTuple):
    """A file, a folder or an open stream, and the name that messages give it."""

    name: str
    content: Path | IO[bytes]


def unpacked_limit(packed: Path) -> int:
    return max(limits.UNPACKED_BYTES, packed.stat().st_size * limits.UNPACKED_RATIO)


def plain_path(content: Path | IO[bytes], scratch: Path) -> Path:
    """A path that can be read more than once: pipes are copied and gzip is unpacked."""
    if not isinstance(content, Path):
        with (scratch / "copy").open("wb") as copy:
            shutil.copyfileobj(content, copy)
        return plain_path(scratch / "copy", scratch)
    if content.is_dir():
        return content
    with content.open("rb") as file:
        if not content.is_file():
            return plain_path(file, scratch)
        if file.read(2) != b"\x1f\x8b":
            return content
    return _gunzip(content, scratch / "unpacked")


def _gunzip(packed: Path, target: Path) -> Path:
    limit = unpacked_limit(packed)
    try:
        with gzip.open(packed) as source, target.open("wb") as out:
            while block := source.read(_BLOCK):
                out.write(block)
                if out.tell() > limit:
                    raise unreadable(
                        f"unpacks to more than {limit >> 20} MB, the limit for a compressed file"
                        " of its size; unpack it first"
                    )
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise unreadable(f"is a damaged or incomplete gzip file ({error})") from None
    return target


def known_encoding(name: str) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), name).encoding
    except LookupError:
        raise ValueError(f"{name} is no known encoding; try utf-8 or cp1252") from None


def detect_encoding(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(_BLOCK)
    if b"\0" in start[:2] or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _likeliest(start)
    sample = " ".join(islice(_telling_text(path), _SAMPLE_CELLS))
    # Other encodings seldom form UTF-8 by chance, so a few stray bytes do not outvote it.
    if 2 * len(UNDECODED.findall(sample)) <= len(sample) - len(sample.encode("ascii", "ignore")):
        return "utf-8"
    return _likeliest(sample.encode(errors="surrogateescape"))


def _telling_text(path: Path) -> Iterator[str]:
    """The cells that are not plain ASCII. Among all the URLs, they would count for little."""
    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as file:
        while block := file.read(_BLOCK) + file.readline(16 * _BLOCK):
            if not block.isascii():
                yield from (cell for cell in _CELL.findall(block) if not cell.isascii())


def _likeliest(sample: bytes) -> str:
    """chardet's best, or the far more common cp1252 where only noise puts it behind."""
    ranked = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS)
    scores = {(found["encoding"] or "utf-8").lower(): found["confidence"] for found in ranked}
    best = max(scores, key=scores.__getitem__)
    is_noise = scores[best] < min(_NOISE, 3 * scores.get("windows-1252", 0))
    return "windows-1252" if is_noise else best


def read_text(path: Path, encoding: str, size: int = _BLOCK) -> Iterator[str]:
    """Lines with their ends, the long ones in pieces of `size`.

    Bytes that do not fit the encoding become lone surrogates, which fail their row alone.
    """
    try:
        with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
            yield file.readline(size).removeprefix("\ufeff")
            yield from iter(partial(file.readline, size), "")
    except UnicodeError as error:
        raise unreadable(f"is not {encoding} text ({error}); name it with --encoding") from None


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    for number, line in enumerate(read_text(path, encoding, limits.RECORD_CHARACTERS + 1), 1):
        check_record_size(len(line), number)
        yield line


def check_record_size(characters: int, line: int) -> None:
    if characters > limits.RECORD_CHARACTERS:
        raise unreadable(
            f"line {line} starts a record of more than {limits.RECORD_CHARACTERS:,} characters"
        )
