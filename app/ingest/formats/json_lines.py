"""JSON Lines. A broken line costs only itself."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson

from app.ingest.columns import has_url
from app.ingest.records import ColumnChoices, Record, Records, Skipped
from app.ingest.sources import read_lines


def is_remark(line: str) -> bool:
    return line.startswith(("// ", "```"))


def _parse(line: str) -> Any:
    return orjson.loads(line.strip("\ufeff\x1e\r\n\t ").removesuffix(","))


def _object(line: str) -> dict[str, Any]:
    try:
        value = _parse(line)
    except orjson.JSONDecodeError:
        return {}
    return value if isinstance(value, dict) else {}


def has_whole_records(lines: Iterable[str], choices: ColumnChoices) -> bool:
    return any(has_url(_object(line), choices) for line in lines)


def fits(head: list[str], choices: ColumnChoices) -> bool:
    """Whether JSON that starts so has a record on each line, as against one document."""
    first, *others = (line for line in head if line.strip())
    if first.lstrip().startswith("[") or first.rstrip().endswith(("[", "{")):
        return False
    if whole := _object(first):
        listed = (v[0] for v in whole.values() if isinstance(v, list) and v)
        wraps = any(isinstance(item, dict) and has_url(item, choices) for item in listed)
        return bool(others) or (has_url(whole, choices) and not wraps)
    # The first line is broken or very long. In a document, the next would be indented.
    return has_whole_records((line for line in others if line.startswith("{")), choices)


def read(path: Path, encoding: str) -> Records:
    for number, line in enumerate(read_lines(path, encoding), 1):
        try:
            value = _parse(line)
        except orjson.JSONDecodeError as error:
            if is_remark(line):
                yield Skipped(number, "comment", line.strip())
            elif line.strip():
                yield Record(number, {}, problem=f"is not valid JSON: {error.msg}", text=line)
            continue
        if isinstance(value, dict):
            yield Record(number, value)
        else:
            yield Record(number, {}, problem="is not a JSON object", text=line)
