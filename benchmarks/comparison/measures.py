"""The measurements. Systems take turns in short rounds, so that noise hits them all alike."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import itemgetter
from typing import Any, TypeVar

import numpy as np
import orjson

from app.context import Snip
from app.embedding.encoder import Encoder
from app.search.state import searching
from app.vectors.nearest import nearest
from app.vectors.signs import sign_cache
from benchmarks.comparison.systems import Service
from benchmarks.comparison.workload import Query
from benchmarks.peers.interface import Hits, Peer, Vectors

T = TypeVar("T")
Figures = dict[str, dict[str, float]]  # by system, then by measure

CLIENTS = 16
RECALL = 0.99
_ROUND = 25
_WARM_UP = 10


def in_turns(
    calls: Mapping[str, Callable[[T], Any]], items: Sequence[T]
) -> dict[str, tuple[list[float], list[Any]]]:
    """Each call's milliseconds and results for the items, after the first few have warmed it."""
    runs: dict[str, tuple[list[float], list[Any]]] = {name: ([], []) for name in calls}
    for start in range(0, len(items), _ROUND):
        for name, call in calls.items():
            time.sleep(0.1)  # the last system's threads may still be spinning
            for item in items[start : start + _ROUND]:
                began = time.perf_counter()
                runs[name][1].append(call(item))
                runs[name][0].append(1000 * (time.perf_counter() - began))
    return {name: (times[_WARM_UP:], results) for name, (times, results) in runs.items()}


def _ask(service: Service, owner_id: int, **options: Any) -> Callable[[Query], bytes]:
    connection = service.connect()

    def ask(query: Query) -> bytes:
        try:
            return service.get(connection, owner_id, query.text, **options)
        except ConnectionError:  # closed as idle during another system's turn
            connection.close()
            return service.get(connection, owner_id, query.text, **options)

    return ask


def _ndcg(queries: Sequence[Query], answers: Sequence[bytes]) -> float:
    ranked = ([hit["code"] for hit in orjson.loads(answer)["hits"]] for answer in answers)
    gains = (
        1 / math.log2(codes.index(q.code) + 2)
        for q, codes in zip(queries, ranked, strict=True)
        if q.code in codes
    )
    return sum(gains) / len(queries)


def one_client(
    services: Mapping[str, Service],
    owner_id: int,
    queries: Sequence[Query],
    bare: Callable[[Query], Any],
) -> Figures:
    calls = {name: _ask(service, owner_id) for name, service in services.items()}
    runs = in_turns({**calls, "bare": bare}, queries)
    figures = {
        name: {
            "p50": float(np.median(times)),
            "p95": float(np.percentile(times, 95)),
            "ndcg": _ndcg(queries, answers),
        }
        for name, (times, answers) in runs.items()
        if name in services
    }
    encoding, querying = np.median(runs["bare"][1][_WARM_UP:], axis=0).tolist()
    return figures | {"bare": {"encoder": encoding, "vector query": querying}}


def bare_steps(snip: Snip, encoder: Encoder, owner_id: int, query: Query) -> tuple[float, float]:
    """Milliseconds for Snip's encoder and for its vector query, with nothing around them."""
    with searching(snip, owner_id, by_meaning=True) as (conn, state):
        assert state
        began = time.perf_counter()
        vector = encoder.submit_query(query.text)()
        encoded = time.perf_counter()
        nearest(conn, state.vectors, vector, 100, cache=sign_cache(snip.settings.signs_megabytes))
        return 1000 * (encoded - began), 1000 * (time.perf_counter() - encoded)


def steps(service: Service, owner_id: int, queries: Sequence[Query]) -> dict[str, float]:
    """The median milliseconds of each step, as `explain` gives them."""
    times = defaultdict(list)
    for answer in map(_ask(service, owner_id, explain="true"), queries):
        for step, milliseconds in orjson.loads(answer)["explain"]["timings_ms"].items():
            times[step].append(milliseconds)
    return {step: float(np.median(values)) for step, values in times.items()}


def many_clients(
    service: Service, owner_id: int, queries: Sequence[Query], seconds: float
) -> float:
    """Searches a second, for this long or until the queries run out."""
    waiting = iter(queries)
    began = time.perf_counter()

    def client(_: int) -> int:
        ask, done = _ask(service, owner_id), 0
        while time.perf_counter() - began < seconds and (query := next(waiting, None)):
            ask(query)
            done += 1
        return done

    with ThreadPoolExecutor(CLIENTS) as clients:
        return sum(clients.map(client, range(CLIENTS))) / (time.perf_counter() - began)


class Truth:
    """The tenth best similarity for each query, by NumPy. `rows` has each code's vector."""

    def __init__(self, owner_id: int, queries: Vectors, rows: dict[str, int], vectors: Vectors):
        self._owner_id, self._queries, self._rows = owner_id, queries, rows
        similarities = queries @ vectors.T
        # A link that ties with the true tenth is as right as that one.
        self._is_right = similarities >= np.partition(similarities, -10)[:, [-10]] - 1e-6

    def recall(self, nearest: Callable[[int, Vectors], Hits]) -> float:
        found = (
            is_right[self._rows[hit["code"]]]
            for query, is_right in zip(self._queries, self._is_right, strict=True)
            for hit in nearest(self._owner_id, query)
        )
        return float(sum(found) / (10 * len(self._queries)))

    def least_effort(self, peer: Peer) -> tuple[int, float]:
        """The cheapest setting that reaches the recall, or else the best one; and its recall."""
        recalls = {}
        for effort in peer.efforts:
            recalls[effort] = self.recall(partial(peer.nearest, effort=effort))
            if recalls[effort] >= RECALL:
                break
        return max(recalls.items(), key=itemgetter(1))


def engines_alone(
    engines: Mapping[str, Callable[[str, Vectors], Any]], queries: Sequence[tuple[str, Vectors]]
) -> dict[str, float]:
    """The median milliseconds of a hybrid search that is given its vector."""
    calls = {name: lambda query, run=run: run(*query) for name, run in engines.items()}
    return {name: float(np.median(times)) for name, (times, _) in in_turns(calls, queries).items()}
