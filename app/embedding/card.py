"""What a prepared model's folder says about it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, Self

Task = Literal["encode", "rerank"]
Text = str | tuple[str, str]  # A cross-encoder reads pairs.
REFERENCE_RUNTIME = "sentence-transformers"


@dataclass(frozen=True)
class Card:
    task: Task
    name: str
    revision: str
    dimensions: int
    query_prompt: str
    document_prompt: str
    runtime: str = REFERENCE_RUNTIME
    group: int = 0  # How many inputs share one 8-bit scale; 0 leaves them as floats.
    fidelity: float = 1.0

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls(**json.loads((folder / "card.json").read_bytes()))

    def write(self, folder: Path) -> None:
        (folder / "card.json").write_text(json.dumps(asdict(self), indent=2))
