"""Downloads, converts and checks one model. The store runs this as a process of its own."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from huggingface_hub import snapshot_download

from app.embedding.card import Card, Task
from app.embedding.reference import find_prompts, load_reference, run_reference
from app.embedding.vino import ov


class Whole(torch.nn.Module):
    def __init__(self, model: Any, task: Task) -> None:
        super().__init__()
        self.model, self.task = model, task

    def forward(self, ids: Any, types: Any, mask: Any) -> Any:
        features = {"input_ids": ids, "attention_mask": mask, "modality": "text"}
        if "token_type_ids" in self.model.tokenizer.model_input_names:
            features["token_type_ids"] = types
        out = self.model(features)
        return out["sentence_embedding" if self.task == "encode" else "scores"]


def main(task: Task, name: str, revision: str, variant: str, folder: Path) -> None:
    import nncf
    model = load_reference(task, name, revision=None if os.path.isabs(name) else revision)
    if not os.path.isabs(name):
        from huggingface_hub import try_to_load_from_cache
        revision = Path(try_to_load_from_cache(name, "config.json", revision=revision)).parent.name
    texts = ["a b c d e", "hello"] if task == "encode" else [("a b", "c d"), ("a", "b")]
    card = Card(task, name, revision, run_reference(model, texts).shape[1], *find_prompts(model, name))
    ids = torch.full((2, 7), 200)
    mask = torch.ones_like(ids); mask[1, 4:] = 0
    graph = ov.convert_model(Whole(model, task).eval(), example_input=(ids, torch.zeros_like(ids), mask))
    ov.save_model(nncf.compress_weights(graph), folder / "model.xml", compress_to_fp16=False)
    tokenizer = model.tokenizer.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(model.max_seq_length)
    tokenizer.save(str(folder / "tokenizer.json"))
    replace(card, runtime="openvino int8").write(folder)


if __name__ == "__main__":
    main(cast(Task, sys.argv[1]), *sys.argv[2:5], Path(sys.argv[5]))
