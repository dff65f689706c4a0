"""Runs urgent texts at once, and those that arrive meanwhile together as the next batch.

There is no worker thread, as each hand-over costs a search about a tenth of a millisecond.
Whoever waits for a row finishes the running batch for everyone, and starts the next.
"""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

from app.embedding.runtime import Rows

BATCH_CELLS = 512

Pending = Callable[[], Rows]  # waits for what was started, and raises its failure


class _Job(NamedTuple):
    item: Any
    length: int
    outcome: Future[Rows]


class Batcher:
    def __init__(self, start: Callable[[list[Any]], Pending]) -> None:
        self._start = start
        self._waiting: deque[_Job] = deque()
        self._running: tuple[list[_Job], Pending] | None = None
        self._is_attended = False
        self._changed = threading.Condition()

    def submit(self, item: Any, length: int) -> Pending:
        job = _Job(item, length, Future())
        with self._changed:
            self._waiting.append(job)
            if self._running is None:
                self._start_next()
        return partial(self._wait, job)

    def _start_next(self) -> None:
        jobs: list[_Job] = []
        width = 0
        while self._waiting:
            width = max(width, self._waiting[0].length)
            if jobs and width * (len(jobs) + 1) > BATCH_CELLS:
                break
            jobs.append(self._waiting.popleft())
        try:
            self._running = (jobs, self._start([job.item for job in jobs])) if jobs else None
        except Exception as error:
            failed: Future[Rows] = Future()
            failed.set_exception(error)
            self._running = jobs, failed.result

    def _wait(self, job: _Job) -> Rows:
        while True:
            with self._changed:
                while self._is_attended and not job.outcome.done():
                    self._changed.wait()
                if job.outcome.done():
                    return job.outcome.result()
                assert self._running
                self._is_attended, (jobs, finish) = True, self._running
            self._attend(jobs, finish)

    def _attend(self, jobs: list[_Job], finish: Pending) -> None:
        try:
            for job, row in zip(jobs, finish(), strict=True):
                job.outcome.set_result(row)
        except Exception as error:
            for job in jobs:
                job.outcome.set_exception(error)
        finally:
            with self._changed:
                self._is_attended = False
                if jobs[-1].outcome.done():  # else Ctrl-C came, and another finishes the batch
                    self._start_next()
                self._changed.notify_all()
