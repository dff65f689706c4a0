"""Prometheus metrics. No label names an owner, a key or a link, as /metrics needs no key."""

import os
import time
from collections.abc import Iterator
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from app.context import Snip
from app.errors import SnipError
from app.search.answer import Answer
from app.search.stopwatch import Stopwatch

_BUCKETS = 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10
_FRESH_SECONDS = 1.0

disable_created_metrics()  # type: ignore[no-untyped-call]


class _State(Collector):
    """What is true now, read from the database at most once a second."""

    def __init__(self, snip: Snip) -> None:
        self._snip = snip
        self._read_at = -_FRESH_SECONDS
        self._backlog: dict[str, int] | None = None

    def _read_backlog(self) -> dict[str, int] | None:
        try:
            with self._snip.database.transaction(snapshot=True) as conn:
                states = dict(conn.execute("SELECT id, state FROM snip.models").fetchall())
                counts = conn.execute("SELECT model_id, count(*) FROM snip.backlog GROUP BY 1")
                found = {states.get(model_id): count for model_id, count in counts}
        except SnipError:
            return None
        return {state: found.get(state, 0) for state in ("active", "next")}

    def collect(self) -> Iterator[Metric]:
        if time.monotonic() - self._read_at >= _FRESH_SECONDS:
            self._backlog, self._read_at = self._read_backlog(), time.monotonic()
        is_up = self._backlog is not None
        yield GaugeMetricFamily("snip_database_up", "Whether Postgres answers.", is_up)
        backlog = GaugeMetricFamily(
            "snip_backlog_links", "Links that wait for their vectors.", labels=["model"]
        )
        for state, count in (self._backlog or {}).items():
            backlog.add_metric([state], count)
        yield backlog


class Metrics:
    def __init__(self, snip: Snip) -> None:
        self.registry = CollectorRegistry()
        self.registry.register(_State(snip))
        own: CollectorRegistry | None = self.registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:  # workers count in files, and any adds them up
            MultiProcessCollector(self.registry)  # type: ignore[no-untyped-call]
            own = None

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "snip", registry=own)

        def histogram(name: str, meaning: str, *labels: str) -> Histogram:
            return Histogram(name, meaning, labels, "snip", registry=own, buckets=_BUCKETS)

        self._requests = cache(
            counter("requests", "Requests answered.", "method", "route", "status").labels
        )
        self._errors = cache(counter("errors", "Errors answered, by their code.", "code").labels)
        self._seconds = cache(
            histogram("request_seconds", "Time to answer.", "method", "route").labels
        )
        self._queued = histogram("queue_seconds", "Time that a request waited for its turn.")
        self._steps = cache(histogram("search_step_seconds", "A search's steps.", "step").labels)
        self._plans = cache(counter("search_plans", "Searches by vector plan.", "plan").labels)
        self._fallbacks = counter("search_fallbacks", "Index scans that came back short.")
        self._degraded = counter("search_degraded", "Answers given without a model that failed.")
        self._empty = counter("search_empty", "Answers with no hit.")

    def count_request(
        self, method: str, route: str, status: int, seconds: float, error: str | None
    ) -> None:
        self._requests(method, route, status).inc()
        self._seconds(method, route).observe(seconds)
        if error:
            self._errors(error).inc()

    def count_wait(self, seconds: float) -> None:
        self._queued.observe(seconds)

    def count_search(self, watch: Stopwatch, answer: Answer) -> None:
        for step, seconds in watch.seconds.items():
            self._steps(step).observe(seconds)
        self._plans(watch.plan or "none").inc()
        if watch.fell_back:
            self._fallbacks.inc()
        if answer.degraded:
            self._degraded.inc()
        if not answer.hits:
            self._empty.inc()
