"""What readers are given, and what they give."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from app.errors import SnipError

DateOrder = Literal["dmy", "mdy", "ymd"]
# (field, column) pairs. An empty column means that the field is not read.
ColumnChoices = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot say about itself."""

    columns: ColumnChoices = ()
    encoding: str | None = None
    date_order: DateOrder | None = None
    base_url: str | None = None


@dataclass(slots=True)
class Record:
    """One row of a file, under the file's own column names."""

    line: int
    values: dict[str, Any]
    part: str = ""  # the sheet or document, where the source has several
    bookmark: bool = False  # a bookmark that is no web link is skipped, not rejected
    separator: str = ""  # set for the rows of a table
    url_column: str = ""  # set where the content, not the name, showed which it is
    problem: str = ""  # why the row could not be read
    text: str = ""  # such a row as it stood in the file


class Skipped(NamedTuple):
    """Something in a file that is not meant as a web link."""

    line: int
    kind: str
    name: str


Records = Iterator[Record | Skipped]


class Reader(NamedTuple):
    format: str
    encoding: str | None
    read: Callable[[], Records]  # starts from the top at each call


def unreadable(message: str) -> SnipError:
    return SnipError("invalid_file", message)
