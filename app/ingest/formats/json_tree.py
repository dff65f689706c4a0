"""A JSON document, streamed: a list of links, an object around one, or a browser's folders."""

from collections.abc import Generator, Iterator
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import ijson
import orjson

from app.ingest import limits
from app.ingest.columns import ALIASES, has_url, plain_name
from app.ingest.formats.json_lines import is_remark
from app.ingest.records import ColumnChoices, Record, Records, Skipped, unreadable
from app.ingest.sources import check_record_size, read_text
from app.ingest.values import WEB_ADDRESS

# Keys whose members are all meant as links, or as folders of links.
_LISTS = {
    *("links", "bookmarks", "children", "items", "data", "results", "entries", "articles"),
    *("urls", "shorturls", "list", "records", "rows", "posts", "collections", "roots"),
}
_FIELDS = {*ALIASES["tags"], "metadata", "vectors"}
_BROWSER_FOLDERS = ("folder", "text/x-moz-place-container", "text/x-moz-place-separator")
_BROWSER_KEYS = ("url", "uri", "name", "title", "tags", "date_added", "dateAdded")
_OPENING = ("start_map", "start_array")
_HELD = 1_000  # records that may wait, whole, until it is known what they are

# A walk yields what it finds, and returns whether that was a list of links or held one.
_Walk = Generator[Record | Skipped, None, bool]


def read(path: Path, encoding: str, choices: ColumnChoices) -> Records:
    return _Walker(read_text(path, encoding), choices).walk()


class _Walker:
    def __init__(self, pieces: Iterator[str], choices: ColumnChoices) -> None:
        self._choices = choices
        self._chosen = {plain_name(column) for _, column in choices}
        self._line = 1
        self._unclaimed = 0  # characters read since the last record
        self._events = self._parse(pieces)

    def walk(self) -> Records:
        for event, value in self._events:
            if event == "start_array":
                yield from self._array(of_links=True, depth=1)
            else:
                yield from self._member(event, value, expected=True, depth=0)

    def _parse(self, pieces: Iterator[str]) -> Iterator[tuple[str, Any]]:
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        starts_line = True
        try:
            for piece in chain(pieces, [None]):
                if piece is None:
                    parser.close()
                elif piece and not (starts_line and is_remark(piece)):
                    self._unclaimed += len(piece)
                    check_record_size(self._unclaimed, self._line)
                    parser.send(piece.encode(errors="surrogateescape"))
                yield from events
                events.clear()
                starts_line = piece is not None and piece.endswith(("\n", "\r"))
                self._line += starts_line
        except (ijson.JSONError, ValueError, ArithmeticError) as error:
            reason = str(error).partition("\n")[0][:80]
            raise unreadable(f"is not valid JSON at line {self._line} ({reason})") from None

    def _check_depth(self, depth: int) -> None:
        if depth > limits.JSON_DEPTH:
            raise unreadable(f"line {self._line} is nested more than {limits.JSON_DEPTH} deep")

    def _value(self, event: str, value: Any, depth: int) -> Any:
        if event not in _OPENING:
            return float(value) if isinstance(value, Decimal) else value
        self._check_depth(depth)
        if event == "start_array":
            items = []
            while (item := next(self._events))[0] != "end_array":
                items.append(self._value(*item, depth + 1))
            return items
        members = {}
        while (key := next(self._events))[0] != "end_map":
            members[key[1]] = self._value(*next(self._events), depth + 1)
        return members

    def _array(self, of_links: bool, depth: int) -> _Walk:
        passed: list[Record] = []  # bad rows, if a later member turns out to be a link
        while (item := next(self._events))[0] != "end_array":
            of_links |= yield from self._member(*item, of_links, depth + 1, passed)
            if of_links:
                yield from passed
                passed.clear()
        return of_links

    def _member(
        self, event: str, value: Any, expected: bool, depth: int, passed: list[Record] | None = None
    ) -> _Walk:
        """A member of a list. Where a link is `expected`, anything else is a bad row."""
        line = self._line
        if event == "start_map":
            return (yield from self._object(depth, member=True, expected=expected, passed=passed))
        value = self._value(event, value, depth)
        self._unclaimed = 0
        if expected and isinstance(value, str):
            yield Record(line, {"url": value})
        elif expected:
            text = orjson.dumps(str(value)[:1000]).decode()
            yield Record(line, {}, problem="is not a JSON object", text=text)
        return False

    def _object(
        self,
        depth: int,
        *,
        member: bool,
        expected: bool = False,
        keyed: bool = False,
        passed: list[Record] | None = None,
    ) -> _Walk:
        """A link, or a folder or wrapper of links. A `keyed` one lists them under any keys."""
        self._check_depth(depth)
        line = self._line
        values: dict[str, Any] = {}
        holds_links = False
        held: list[Record | Skipped] = []  # these are no rows, if the object is itself a link
        held_keys = []
        while (key := next(self._events))[0] != "end_map":
            event, value = next(self._events)
            if event not in _OPENING or not self._may_hold_links(key[1], values, expected, depth):
                values[key[1]] = self._value(event, value, depth + 1)
                continue
            name = plain_name(key[1])
            listed = name in _LISTS and not (depth and self._is_link(values))
            if event == "start_array":
                walk = self._array(listed, depth + 1)
            else:
                walk = self._object(depth + 1, member=keyed, keyed=listed)
            if member and depth and name in _LISTS and name != "children":
                walk = _holding(walk, held)
                held_keys.append(key[1])
            holds_links |= yield from walk
        self._unclaimed = 0
        if values.get("type") in _BROWSER_FOLDERS or (holds_links and depth == 0):
            yield from held
            return True
        record = _record(line, values)
        if member and self._is_link(record.values):
            record.values |= dict.fromkeys(held_keys)  # so that they are reported as ignored
            yield record
            return True
        yield from held
        if expected and not holds_links:
            yield record
            return True
        if passed is not None and not holds_links:
            passed.append(record if len(passed) < _HELD else Record(line, {}))
        return holds_links

    def _may_hold_links(self, key: str, before: dict[str, Any], expected: bool, depth: int) -> bool:
        name = plain_name(key)
        if name in _FIELDS or name in self._chosen:
            return False
        if name == "children":
            return True
        if depth == 0:
            return name in _LISTS or not self._is_link(before)
        return (name in _LISTS or not expected) and not self._is_link(before)

    def _is_link(self, values: dict[str, Any]) -> bool:
        return has_url(values, self._choices)


def _holding(walk: _Walk, held: list[Record | Skipped]) -> _Walk:
    """Keeps what a walk finds in `held`. More than one link could carry is a list, and flows on."""
    while len(held) < _HELD:
        try:
            held.append(next(walk))
        except StopIteration as end:
            return bool(end.value)
    yield from held
    held.clear()
    return (yield from walk)


def _record(line: int, values: dict[str, Any]) -> Record:
    if values.get("type") == "text/x-moz-place" or (
        values.get("type") == "url" and "date_added" in values
    ):
        # The other keys mislead: Firefox's "keyword" is no short code.
        kept = {key: values[key] for key in _BROWSER_KEYS if key in values}
        annotations = values.get("annos")
        for note in annotations if isinstance(annotations, list) else []:
            if isinstance(note, dict) and note.get("name") == "bookmarkProperties/description":
                kept["description"] = note.get("value")
        return Record(line, kept, bookmark=True)
    content = values.get("content")
    if isinstance(content, dict) and WEB_ADDRESS.match(str(content.get("url"))):  # Karakeep
        values = {**values, "content": None, "url": content["url"]}
    return Record(line, values)
