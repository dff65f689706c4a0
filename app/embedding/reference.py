"""Models on sentence-transformers: what conversions are checked against, and the fallback."""

import re
import threading
import time
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers.utils import logging

from app.embedding.card import Task, Text

SLICE = 32


class Reference:
    def __init__(self, task: Task, name: str, device: str, revision: str | None = None) -> None:
        logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        kind = SentenceTransformer if task == "encode" else CrossEncoder
        self.model: Any = kind(name, device=device, revision=revision).eval()
        self._apply: Any = self.model.encode if task == "encode" else self.model.predict
        self._lock = threading.Lock()  # Its tokenizer is not thread-safe.

    def prepare(self, text: str, prompt: str) -> tuple[tuple[Text, str], int]:
        return (text, prompt), len(text) // 4 + 2

    def start(self, batch: Sequence[tuple[Text, str]]) -> Callable[[], NDArray[np.float32]]:
        return lambda: np.concatenate(
            [
                self.run([text for text, _ in same], prompt)
                for prompt, same in groupby(batch, key=lambda item: item[1])
            ]
        )

    def run(self, texts: Sequence[Text], prompt: str, size: int = SLICE) -> NDArray[np.float32]:
        order = sorted(range(len(texts)), key=lambda n: len("".join(texts[n])))
        parts = []
        for start in range(0, len(order), size):
            batch = [texts[n] for n in order[start : start + size]]
            with self._lock:
                parts.append(self._apply(batch, prompt=prompt, show_progress_bar=False))
            time.sleep(0)  # Lets a waiting query take the lock.
        rows = np.concatenate(parts).astype(np.float32).reshape(len(texts), -1)
        return rows[np.argsort(order)]

    def prompts(self, name: str) -> tuple[str, str]:
        """The words that the model expects before a query and before a document."""
        listed = {key: words for key, words in self.model.prompts.items() if words}
        default = listed.get(self.model.default_prompt_name, "")
        # The E5 family was trained with prompts that its configuration does not list.
        if not listed and re.search(r"\be5-(small|base|large)(?!-instruct)[^/]*$", name):
            return "query: ", "passage: "
        document = listed.get("document") or listed.get("passage") or listed.get("corpus")
        return listed.get("query", default), document or default
