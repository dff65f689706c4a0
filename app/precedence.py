"""Lets searches go ahead of a large write in the same process.

Both need the interpreter's lock, and a search that has to ask for it dozens of times is several
times slower. So long Python work pauses now and then while a search is under way.
"""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

_LONGEST_PAUSE_SECONDS = 0.008  # about one search, so that endless searches cannot stop a write

_changed = threading.Condition()
_urgent = 0


@contextmanager
def urgently() -> Iterator[None]:
    global _urgent  # noqa: PLW0603 - the interpreter's lock is the whole process's too
    with _changed:
        _urgent += 1
    try:
        yield
    finally:
        with _changed:
            _urgent -= 1
            _changed.notify_all()


def giving_way(items: Iterable[T], every: int) -> Iterator[T]:
    """The items, with a pause for urgent work after `every` of them."""
    rest = iter(items)
    some = list(islice(rest, every))
    while some:
        yield from some
        if (some := list(islice(rest, every))) and _urgent:
            with _changed:
                _changed.wait_for(lambda: not _urgent, _LONGEST_PAUSE_SECONDS)
