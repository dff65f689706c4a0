"""How long work says how far it has come."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

# Called with the number of items that have just been done.
Advance = Callable[[int], object]
# Called with a step's name and its total, if known.
Progress = Callable[[str, int | None], AbstractContextManager[Advance]]


def no_advance(done: int) -> None:
    pass


def no_progress(step: str, total: int | None) -> AbstractContextManager[Advance]:
    return nullcontext(no_advance)
