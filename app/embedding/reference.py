"""Models on sentence-transformers: what conversions are checked against, and the fallback."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sentence_transformers import CrossEncoder, SentenceTransformer

from app.embedding.card import Task, Text


def load_reference(task: Task, name: str, device: str = "cpu", **options: Any) -> Any:
    kind = SentenceTransformer if task == "encode" else CrossEncoder
    return kind(name, device=device, **options).eval()


def find_prompts(model: Any, name: str) -> tuple[str, str]:
    """The words that a model expects before a query and before a document."""
    default = model.prompts.get(model.default_prompt_name) or ""
    query = model.prompts.get("query") or default
    document = next(filter(None, map(model.prompts.get, ("document", "passage", "corpus"))), default)
    # The E5 family was trained with prompts that its configuration does not list.
    if not (query or document) and re.search(r"\be5-(small|base|large)(?!-instruct)[^/]*$", name):
        return "query: ", "passage: "
    return query, document


def run_reference(model: Any, texts: Sequence[Text], prompt: str = "") -> NDArray[np.float32]:
    """One row for each text: its vector, or a pair's score."""
    run = model.predict if isinstance(model, CrossEncoder) else model.encode
    rows = run(list(texts), prompt=prompt, show_progress_bar=False)
    return np.asarray(rows, np.float32).reshape(len(texts), -1)
