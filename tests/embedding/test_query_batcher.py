"""Batching of concurrent queries, and what a failure does to them."""

import threading

import numpy as np
import pytest

from app.embedding.batcher import BATCH_CELLS, Batcher
from app.embedding.card import Card
from app.embedding.encoder import Encoder
from app.errors import SnipError


def test_waiting_queries_run_together_within_the_budget():
    go, batches = threading.Event(), []

    def start(batch):
        batches.append(batch)
        return lambda: go.wait() and batch

    batcher = Batcher(start)
    futures = [batcher.submit(n, length) for n, length in enumerate([5, 5, 5, 5, BATCH_CELLS, 5])]
    futures.pop(2).cancel()
    go.set()
    assert [future.result(10) for future in futures] == [0, 1, 3, 4, 5]
    assert batches == [[0], [1, 3], [4], [5]]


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
        encoder.submit_query(text).result(10)
    assert failure.value.code == "model_unavailable"
    assert encoder.submit_query("fine").result(10)[:5].tolist() == [0.5, 0.5, 0.5, 0.5, 0]
