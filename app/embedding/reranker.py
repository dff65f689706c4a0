"""A cross-encoder's scores for a query and its candidates."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from app.embedding.store import canonical_name, prepared_folder
from app.settings import Settings


class Reranker:
    def __init__(self, settings: Settings) -> None:
        from app.embedding.network import Network

        name = canonical_name(settings.rerank_model)
        self._network = Network(prepared_folder(settings, "rerank", name, None))

    def score(self, query: str, texts: Sequence[str]) -> NDArray[np.float32]:
        return self._network.run([(query, text) for text in texts]).astype(np.float32).ravel()


@cache
def load_reranker(settings: Settings) -> Reranker:
    return Reranker(settings)
