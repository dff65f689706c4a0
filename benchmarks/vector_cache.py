"""A model's vectors by text, so that none is made twice, in this run or the next."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from app.embedding.batcher import Pending
from app.embedding.encoder import Encoder
from app.embedding.runtime import Rows
from app.links.model import LinkInput
from app.links.row import LinkRow
from app.links.writing import Supplied


def passages_of(link: LinkInput) -> list[str]:
    texts = link.url, link.title or "", link.notes or "", link.tags or []
    return LinkRow(0, link.key[1], "", *texts, None, {}, None).passage_texts()


def _key(kind: str, text: str) -> str:
    return hashlib.blake2b(f"{kind} {text}".encode(), digest_size=12).hexdigest()


class VectorCache:
    def __init__(self, encoder: Encoder, folder: Path | None) -> None:
        self._encoder = encoder
        self._path = folder / f"{encoder.name.replace('/', '--')}.npz" if folder else None
        self._known: dict[str, Rows] = {}
        if self._path and self._path.exists():
            with np.load(self._path) as stored:
                self._known = dict(zip(stored["keys"].tolist(), stored["rows"], strict=True))
        self._saved = len(self._known)

    def keep_queries_too(self) -> None:
        """Makes the encoder answer queries from here. Never for a run that times anything."""
        submit = self._encoder.submit_query

        def query(text: str) -> Pending:
            if (key := _key("query", text)) not in self._known:
                self._known[key] = submit(text)()
            return lambda: self._known[key]

        self._encoder.submit_query = query

    def of_texts(self, texts: Sequence[str]) -> Rows:
        keys = [_key("passage", text) for text in texts]
        missing = {
            key: text for key, text in zip(keys, texts, strict=True) if key not in self._known
        }
        if missing:
            rows = self._encoder.encode_documents(list(missing.values()))
            self._known.update(zip(missing, rows, strict=True))
        return np.array([self._known[key] for key in keys])

    def of_links(self, links: Sequence[LinkInput]) -> Iterator[Supplied | None]:
        passages = list(map(passages_of, links))
        self.of_texts([text for texts in passages for text in texts])  # in large batches
        for texts in passages:
            yield Supplied(self._encoder.name, self.of_texts(texts)) if texts else None

    def save(self) -> None:
        if self._path and len(self._known) > self._saved:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(self._path, keys=list(self._known), rows=list(self._known.values()))
