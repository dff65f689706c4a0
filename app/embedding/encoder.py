"""Texts to vectors of unit length, padded with zeros to the stored size."""

import threading
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from app import limits
from app.embedding.batcher import Batcher, Pending
from app.embedding.card import Card
from app.embedding.runtime import Rows, Runtime, failing_as_unavailable, open_runtime, tokenizable
from app.embedding.store import canonical_name
from app.settings import Settings

# Documents this small, such as one saved link, are quick enough to go with the queries.
URGENT_CHARACTERS = 300
_FAILED = "The embedding model failed"


class Encoder:
    """Thread-safe. Queries go ahead of documents."""

    def __init__(self, card: Card, runtime: Runtime) -> None:
        self.name = card.name
        self.revision = card.revision
        self.dimensions = card.dimensions
        self.runtime = card.runtime
        self._card = card
        self._model = runtime
        self._batcher = Batcher(partial(_start, runtime))

    def submit_query(self, text: str) -> Pending:
        """Returns at once."""
        return self._submit(text, self._card.query_prompt)

    def encode_queries(self, texts: Sequence[str]) -> Rows:
        return self._encode(texts, self._card.query_prompt)

    def encode_documents(self, texts: Sequence[str]) -> Rows:
        return self._encode(texts, self._card.document_prompt)

    def _submit(self, text: str, prompt: str) -> Pending:
        return self._batcher.submit(*self._model.prepare(tokenizable(text), prompt))

    def _encode(self, texts: Sequence[str], prompt: str) -> Rows:
        places = {text: n for n, text in enumerate(dict.fromkeys(texts))}
        if sum(map(len, places)) <= URGENT_CHARACTERS:
            pending = [self._submit(text, prompt) for text in places]
            rows = np.array([wait() for wait in pending], np.float32)
        else:
            with failing_as_unavailable(_FAILED):
                rows = _as_stored(self._model.run([tokenizable(text) for text in places], prompt))
        return rows.reshape(-1, limits.DIMENSIONS)[[places[text] for text in texts]]


def _start(runtime: Runtime, batch: list[Any]) -> Pending:
    with failing_as_unavailable(_FAILED):
        wait = runtime.start(batch)

    def finish() -> Rows:
        with failing_as_unavailable(_FAILED):
            return _as_stored(wait())

    return finish


def _as_stored(rows: Rows) -> Rows:
    lengths = np.sqrt(np.vecdot(rows, rows))[:, None]
    if not all(0 < length < np.inf for length in lengths.flat):
        raise ValueError("it gave a vector that is zero or not a number")
    vectors = np.zeros((len(rows), limits.DIMENSIONS), np.float32)
    vectors[:, : rows.shape[1]] = rows / lengths
    return vectors


_encoders: dict[tuple[str, str | None], Encoder] = {}
# One lock for each model, so that preparing a new one does not stop the one that serves.
_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)


def load_encoder(settings: Settings, name: str, revision: str | None = None) -> Encoder:
    """The process's one encoder for a hub name or a folder, prepared first if need be."""
    if encoder := _encoders.get((name, revision)):
        return encoder
    name = canonical_name(name)
    with _locks[name]:
        if (name, revision) not in _encoders:
            encoder = Encoder(*open_runtime(settings, "encode", name, revision))
            _encoders[name, revision] = _encoders.setdefault((name, encoder.revision), encoder)
        return _encoders[name, revision]


def release_encoder(name: str, revision: str | None) -> None:
    """Forgets a model. Its memory is freed once those who still hold it are done."""
    retired = _encoders.get((canonical_name(name), revision))
    for key, encoder in list(_encoders.items()):
        if encoder is retired:
            _encoders.pop(key, None)
