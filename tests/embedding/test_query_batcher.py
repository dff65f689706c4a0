"""Batching of concurrent queries, and what a failure does to them."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from app.embedding.batcher import BATCH_CELLS, Batcher
from app.embedding.card import Card
from app.embedding.encoder import Encoder
from app.errors import SnipError


def test_waiting_queries_run_together_within_the_budget():
    batches = []

    def start(batch):
        batches.append(batch)
        return lambda: batch

    batcher = Batcher(start)
    pending = [batcher.submit(n, length) for n, length in enumerate([5, 5, 5, 5, BATCH_CELLS, 5])]
    del pending[:2]  # nobody comes back for these
    assert [wait() for wait in reversed(pending)] == [5, 4, 3, 2]
    assert batches == [[0], [2, 3], [4], [5]]


def test_queries_that_nobody_waits_for_are_neither_kept_nor_run():
    """As while the database is down, when each search fails after it has submitted its text."""
    batches = []
    batcher = Batcher(lambda batch: batches.append(batch) or (lambda: batch))
    for n in range(1_000):
        batcher.submit(n, 5)
    assert len(batcher._waiting) <= 1
    assert batcher.submit("wanted", 5)() == "wanted"
    assert batches == [[0], ["wanted"]]


def test_a_batch_with_too_few_rows_fails_alone():
    batcher = Batcher(lambda batch: lambda: batch[:1])
    first, *together = [batcher.submit(n, 5) for n in range(3)]
    assert first() == 0
    for wait in together:
        with pytest.raises(ValueError, match="shorter"):
            wait()
    assert batcher.submit(3, 5)() == 3


def test_many_threads_each_get_their_own_row_and_one_batch_runs_at_a_time():
    running = threading.Lock()

    def start(batch):
        assert running.acquire(blocking=False)

        def finish():
            time.sleep(0)
            running.release()
            return batch

        return finish

    batcher = Batcher(start)
    with ThreadPoolExecutor(16) as threads:
        assert list(threads.map(lambda n: batcher.submit(n, 100)(), range(900))) == [*range(900)]


class Fragile:
    def prepare(self, text, prompt):
        return text, 1

    def start(self, batch):
        if batch == ["at the start"]:
            raise RuntimeError("out of memory")
        return lambda: np.full((1, 4), np.nan if batch == ["not a number"] else 1.0)


@pytest.mark.parametrize("text", ["at the start", "not a number"])
def test_a_failure_is_reported_and_the_next_query_runs(text):
    encoder = Encoder(Card("encode", "fragile", "1", 4, "", ""), Fragile())
    with pytest.raises(SnipError) as failure:
        encoder.submit_query(text)()
    assert failure.value.code == "model_unavailable"
    assert encoder.submit_query("fine")()[:5].tolist() == [0.5, 0.5, 0.5, 0.5, 0]
