"""Downloads, converts and checks one model. The store runs this as a process of its own."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from huggingface_hub import try_to_load_from_cache
from numpy.typing import NDArray
from tokenizers import Tokenizer

from app import limits
from app.embedding.card import Card, Task
from app.embedding.graph import UnsupportedModelError, build_graph, project_exactly
from app.embedding.network import Network
from app.embedding.quantise import project_in_8_bits, record_inputs
from app.embedding.reference import Reference
from app.embedding.samples import checking_texts, tuning_texts
from app.embedding.vino import ov

MIN_FIDELITY = 0.999
GROUPS = (128, 32, 0)  # Fastest first.


@torch.no_grad()
def prepare(task: Task, name: str, revision: str, variant: str, folder: Path) -> None:
    reference, revision = _load(task, name, revision)
    dimensions = reference.run(checking_texts(task)[0][:1], "").shape[1]
    if task == "encode" and dimensions > limits.DIMENSIONS:
        sys.exit(f"It has {dimensions} dimensions; choose one with {limits.DIMENSIONS} or fewer.")
    if task == "rerank" and dimensions != 1:
        sys.exit(f"It gives {dimensions} scores for a pair; choose a cross-encoder that gives one.")
    card = Card(task, name, revision, dimensions, *reference.prompts(name))
    if variant == "cpu":
        with suppress(UnsupportedModelError):
            return _convert(reference, card, folder).write(folder)
    for leftover in folder.iterdir():
        leftover.unlink()
    reference.model.save(str(folder / "model"), create_model_card=False)
    return card.write(folder)


def _load(task: Task, name: str, revision: str) -> tuple[Reference, str]:
    """The model, and its exact revision."""
    if Path(name).is_absolute():
        return Reference(task, name, "cpu"), revision
    try:
        reference = Reference(task, name, "cpu", revision)
    except OSError as error:
        sys.exit(
            "Check its name, and that the model hub can be reached (or name a folder that holds "
            f"the model). The hub's client said: {str(error).splitlines()[0]}"
        )
    files = (
        try_to_load_from_cache(name, it, revision=revision)
        for it in ("modules.json", "config.json")
    )
    return reference, next(Path(file).parent.name for file in files if isinstance(file, str))


def _convert(reference: Reference, card: Card, folder: Path) -> Card:
    """Keeps the fastest form that agrees with the reference on queries, links and passages."""
    reference.model.float()
    exact = build_graph(reference.model, project_exactly)
    tokenizer = _save_tokenizer(reference.model, folder)
    kinds = checking_texts(card.task)
    prompts = card.query_prompt, card.document_prompt, card.document_prompt
    if card.task == "rerank":
        prompts = (card.query_prompt,) * 3
    checks = [(*check, reference.run(*check)) for check in zip(kinds, prompts, strict=True)]

    for runtime, group in _save_each_form(reference, card, tokenizer, exact, folder):
        trial = replace(card, runtime=runtime, group=group)
        network = Network(folder, trial, None)
        scores = [fidelity(network.run(texts, prompt), rows) for texts, prompt, rows in checks]
        del network  # It maps the file that the next form replaces.
        if all(score >= MIN_FIDELITY for score in scores):
            return replace(trial, fidelity=min(scores))
    raise UnsupportedModelError


def _save_each_form(
    reference: Reference, card: Card, tokenizer: Tokenizer, exact: Any, folder: Path
) -> Iterator[tuple[str, int]]:
    texts = tuning_texts(card.task, tokenizer)
    inputs = record_inputs(reference.model, lambda: reference.run(texts, card.document_prompt, 8))
    small = build_graph(reference.model, partial(project_in_8_bits, inputs))
    ov.save_model(small, folder / "model.xml", compress_to_fp16=False)
    for group in GROUPS:
        yield "openvino int8", group
    ov.save_model(exact, folder / "model.xml", compress_to_fp16=False)
    yield "openvino f32", 0


def _save_tokenizer(model: Any, folder: Path) -> Tokenizer:
    if not model.tokenizer.is_fast:
        raise UnsupportedModelError
    tokenizer: Tokenizer = Tokenizer.from_str(model.tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(model.max_seq_length, direction=model.tokenizer.truncation_side)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    return tokenizer


def fidelity(rows: NDArray[np.float32], expected: NDArray[np.float32]) -> float:
    """The mean cosine of vectors, or the correlation of scores."""
    if rows.shape != expected.shape:
        return 0.0
    if rows.shape[1] == 1:
        return float(np.corrcoef(rows.T, expected.T)[0, 1])
    ours, theirs = rows.astype(float), expected.astype(float)
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    return float(np.mean((ours * theirs).sum(axis=1) / lengths))


if __name__ == "__main__":
    task, name, revision, variant, folder = sys.argv[1:]
    try:
        prepare(cast(Task, task), name, revision, variant, Path(folder))
    except Exception as error:
        sys.exit(" ".join(str(error).split())[:400] or type(error).__name__)
