"""Texts to vectors."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from app import limits
from app.embedding.card import Card
from app.embedding.store import canonical_name, prepared_folder
from app.settings import Settings


class Encoder:
    def __init__(self, settings: Settings, name: str, revision: str | None) -> None:
        from app.embedding.network import Network

        folder = prepared_folder(settings, "encode", name, revision)
        self._card = card = Card.read(folder)
        self.name, self.revision = card.name, card.revision
        self.dimensions, self.runtime = card.dimensions, card.runtime
        self._network = Network(folder)
        self._pool = ThreadPoolExecutor(1)

    def submit_query(self, text: str) -> Future[NDArray[np.float32]]:
        return self._pool.submit(lambda: self.encode_queries([text])[0])

    def encode_queries(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._encode(self._card.query_prompt, texts)

    def encode_documents(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._encode(self._card.document_prompt, texts)

    def _encode(self, prompt: str, texts: Sequence[str]) -> NDArray[np.float32]:
        vectors = np.zeros((len(texts), limits.DIMENSIONS), np.float32)
        if texts:
            rows = self._network.run([prompt + text for text in texts])
            vectors[:, : self.dimensions] = rows / np.linalg.norm(rows, axis=1, keepdims=True)
        return vectors


_encoders: dict[tuple[str, str | None], Encoder] = {}
_lock = threading.Lock()


def load_encoder(settings: Settings, name: str, revision: str | None = None) -> Encoder:
    key = canonical_name(name), revision
    with _lock:
        if key not in _encoders:
            encoder = Encoder(settings, *key)
            _encoders[key] = _encoders.setdefault((encoder.name, encoder.revision), encoder)
        return _encoders[key]


def release_encoder(name: str, revision: str | None) -> None:
    _encoders.pop((canonical_name(name), revision), None)
