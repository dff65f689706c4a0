"""Runs urgent texts at once, and those that arrive meanwhile together as the next batch.

There is no worker thread, as each hand-over costs a search about a tenth of a millisecond.
Whoever waits for a row finishes the running batch for everyone, and starts the next.
"""

import threading
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from app.embedding.runtime import Rows

BATCH_CELLS = 512

Pending = Callable[[], Rows]  # waits for what was started, and raises its failure


@dataclass
class _Job:
    item: Any
    length: int
    outcome: Rows | Exception | None = None


def _raise(error: Exception) -> Rows:
    raise error


class Batcher:
    def __init__(self, start: Callable[[list[Any]], Pending]) -> None:
        self._start = start
        # Weak, or the texts of searches that failed or ended early would pile up before the next.
        self._waiting: deque[weakref.ref[_Job]] = deque()
        self._running: tuple[list[_Job], Pending] | None = None
        self._is_attended = False
        self._changed = threading.Condition()

    def submit(self, item: Any, length: int) -> Pending:
        job = _Job(item, length)
        with self._changed:
            self._first_waiting()
            self._waiting.append(weakref.ref(job))
            if self._running is None:
                self._start_next()
        return partial(self._wait, job)

    def _first_waiting(self) -> _Job | None:
        """Drops those before it, which nobody can wait for any more."""
        while self._waiting:
            if job := self._waiting[0]():
                return job
            self._waiting.popleft()
        return None

    def _start_next(self) -> None:
        jobs: list[_Job] = []
        width = 0
        while job := self._first_waiting():
            width = max(width, job.length)
            if jobs and width * (len(jobs) + 1) > BATCH_CELLS:
                break
            jobs.append(job)
            self._waiting.popleft()
        try:
            self._running = (jobs, self._start([job.item for job in jobs])) if jobs else None
        except Exception as error:
            self._running = jobs, partial(_raise, error)

    def _wait(self, job: _Job) -> Rows:
        while True:
            with self._changed:
                while self._is_attended and job.outcome is None:
                    self._changed.wait()
                if isinstance(job.outcome, Exception):
                    raise job.outcome
                if job.outcome is not None:
                    return job.outcome
                assert self._running
                self._is_attended, (jobs, finish) = True, self._running
            self._attend(jobs, finish)

    def _attend(self, jobs: list[_Job], finish: Pending) -> None:
        try:
            for job, row in zip(jobs, finish(), strict=True):
                job.outcome = row
        except Exception as error:
            for job in jobs:
                job.outcome = error
        finally:
            with self._changed:
                self._is_attended = False
                if jobs[-1].outcome is not None:  # else Ctrl-C came, and another finishes the batch
                    self._start_next()
                self._changed.notify_all()
