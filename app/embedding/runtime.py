"""What the encoder and the reranker need of a runtime, and the choice between the two."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from app.embedding.card import REFERENCE_RUNTIME, Card, Task, Text
from app.embedding.store import prepared_folder
from app.errors import SnipError
from app.settings import Settings

Rows = NDArray[np.float32]


class Runtime(Protocol):
    def prepare(self, text: str, prompt: str) -> tuple[Any, int]:
        """A text in the form that `start` takes, and its length in tokens."""

    def start(self, batch: Sequence[Any]) -> Callable[[], Rows]:
        """Begins one urgent batch, and returns what waits for its rows. One at a time."""

    def run(self, texts: Sequence[Text], prompt: str) -> Rows:
        """A row for each of any number of texts. Thread-safe."""


def open_runtime(
    settings: Settings, task: Task, name: str, revision: str | None
) -> tuple[Card, Runtime]:
    with failing_as_unavailable(f"Cannot load the model {name}"):
        folder = prepared_folder(settings, task, name, revision)
        card = Card.read(folder)
        if card.runtime == REFERENCE_RUNTIME:
            from app.embedding.reference import Reference

            return card, Reference(task, str(folder / "model"), settings.device)

        from app.embedding.network import Network

        return card, Network(folder, card, settings.encoder_threads)


@contextmanager
def failing_as_unavailable(what: str) -> Iterator[None]:
    try:
        yield
    except SnipError:
        raise
    except Exception as error:
        reason = str(error).strip().rpartition("\n")[2] or type(error).__name__
        raise SnipError("model_unavailable", f"{what}: {reason}") from error


def tokenizable(text: str) -> str:
    """Tokenizers refuse the lone surrogates that JSON can carry."""
    return text.encode(errors="replace").decode()
