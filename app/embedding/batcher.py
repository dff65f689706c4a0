"""Runs urgent texts at once, and those that arrive meanwhile together as the next batch."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from app.embedding.runtime import Rows

BATCH_CELLS = 512


class _Job(NamedTuple):
    item: Any
    length: int
    future: Future[Rows]


class Batcher:
    def __init__(self, start: Callable[[list[Any]], Callable[[], Rows]]) -> None:
        """`start` begins a batch, and returns what waits for its rows."""
        self._start = start
        self._waiting: deque[_Job] = deque()
        self._busy = False
        self._lock = threading.Lock()
        self._worker = ThreadPoolExecutor(1, "snip-queries")

    def submit(self, item: Any, length: int) -> Future[Rows]:
        job = _Job(item, length, Future())
        with self._lock:
            self._waiting.append(job)
            was_busy, self._busy = self._busy, True
        # Begun from this thread: the worker would first have to wait for the interpreter's lock.
        if not was_busy and (running := self._start_next()):
            self._worker.submit(self._drain, running)
        return job.future

    def _start_next(self) -> tuple[list[_Job], Callable[[], Rows]] | None:
        jobs: list[_Job] = []
        width = 0
        with self._lock:
            while self._waiting:
                width = max(width, self._waiting[0].length)
                if jobs and width * (len(jobs) + 1) > BATCH_CELLS:
                    break
                job = self._waiting.popleft()
                if job.future.set_running_or_notify_cancel():
                    jobs.append(job)
            self._busy = bool(jobs)
        if not jobs:
            return None
        try:
            return jobs, self._start([job.item for job in jobs])
        except Exception as error:
            failed: Future[Rows] = Future()
            failed.set_exception(error)
            return jobs, failed.result

    def _drain(self, running: tuple[list[_Job], Callable[[], Rows]] | None) -> None:
        while running:
            jobs, finish = running
            try:
                rows = finish()
            except Exception as error:
                running = self._start_next()
                for job in jobs:
                    job.future.set_exception(error)
            else:
                running = self._start_next()
                for job, row in zip(jobs, rows, strict=True):
                    job.future.set_result(row)
