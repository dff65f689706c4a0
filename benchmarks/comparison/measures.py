"""The measurements. Systems take turns in short rounds, so that noise hits them all alike."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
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
from benchmarks.peers.interface import Vectors

T = TypeVar("T")
Figures = dict[str, dict[str, float]]  # by system, then by measure

CLIENTS = 16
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


def engines_alone(
    engines: Mapping[str, Any],
    owner_id: int,
    queries: Sequence[tuple[str, Vectors]],
    stored: dict[str, int],
    vectors: Vectors,
) -> Figures:
    """Hybrid search given the vector, and the vector leg's recall. `stored` has codes' rows."""

    def hybrid(engine: Any, query: tuple[str, Vectors]) -> Any:
        return engine.hybrid(owner_id, *query)

    runs = in_turns({name: partial(hybrid, engine) for name, engine in engines.items()}, queries)
    recalls = defaultdict(list)
    for _, vector in queries:
        similarities = vectors @ vector
        # A link that ties with the true tenth is as right as that one.
        tenth = np.partition(similarities, -10)[-10] - 1e-6
        for name, engine in engines.items():
            found = [stored[hit["code"]] for hit in engine.nearest(owner_id, vector)]
            recalls[name].append(np.count_nonzero(similarities[found] >= tenth) / 10)
    return {
        name: {"engine": float(np.median(times)), "recall": float(np.mean(recalls[name]))}
        for name, (times, _) in runs.items()
    }
