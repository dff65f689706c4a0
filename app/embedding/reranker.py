"""A cross-encoder's scores for a query and its candidates."""

import threading
import time
from collections.abc import Sequence

import numpy as np

from app.embedding.card import Card
from app.embedding.runtime import Rows, Runtime, failing_as_unavailable, open_runtime, tokenizable
from app.embedding.store import canonical_name
from app.errors import SnipError
from app.settings import Settings


class Reranker:
    def __init__(self, card: Card, runtime: Runtime) -> None:
        self.runtime = card.runtime
        self._prompt = card.query_prompt
        self._model = runtime

    def score(self, query: str, texts: Sequence[str]) -> Rows:
        """One score for each text, on the model's own scale; higher is better. Thread-safe."""
        if not texts:
            return np.zeros(0, np.float32)
        pairs = [(tokenizable(query), tokenizable(text)) for text in texts]
        with failing_as_unavailable("The reranking model failed"):
            return self._model.run(pairs, self._prompt).ravel()


_RETRY_SECONDS = 30

_rerankers: dict[str, Reranker] = {}
_failures: dict[str, tuple[float, str]] = {}  # until when each stands, and its message
_lock = threading.Lock()


def load_reranker(settings: Settings) -> Reranker:
    """The process's one reranker, prepared first if need be."""
    name = settings.rerank_model
    with _lock:
        if name not in _rerankers:
            # A load takes seconds to fail, and every search that reranks would queue behind it.
            until, message = _failures.get(name, (0, ""))
            if time.monotonic() < until:
                raise SnipError("model_unavailable", message)
            try:
                loaded = open_runtime(settings, "rerank", canonical_name(name), None)
            except SnipError as error:
                _failures[name] = time.monotonic() + _RETRY_SECONDS, error.message
                raise
            _rerankers[name] = Reranker(*loaded)
        return _rerankers[name]
