"""A converted model on OpenVINO."""

import threading
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from app.embedding.vino import ov


class Network:
    def __init__(self, folder: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        config = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 64, "ENABLE_CPU_PINNING": False}
        self._request = ov.Core().compile_model(folder / "model.xml", "CPU", config).create_infer_request()
        self._lock = threading.Lock()

    def run(self, texts):
        tokens = self._tokenizer.encode_batch_fast(texts)
        order = sorted(range(len(texts)), key=lambda i: -len(tokens[i]))
        rows = {}
        while order:
            width = len(tokens[order[0]])
            batch, order = order[: 512 // width or 1], order[512 // width or 1 :]
            x = np.zeros((3, len(batch), width), np.int64)
            for row, i in enumerate(batch):
                t = tokens[i]
                x[:, row, : len(t)] = t.ids, t.type_ids, t.attention_mask
            with self._lock:
                rows.update(zip(batch, self._request.infer(list(x))[0]))
        return np.array([rows[i] for i in range(len(texts))])
