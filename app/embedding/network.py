"""A converted model on OpenVINO.

An urgent batch is spread over all cores. Bulk work runs one batch a core instead, which gets more
done, on threads of low priority that the system sets aside the moment a search needs the core.
"""

import mmap
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding, Tokenizer

from app.embedding.card import Card, Text
from app.embedding.vino import ov

# With widths in whole vector registers, sums run in the same order whatever the padding, so a
# text's row is the same in any batch. It also leaves few shapes to compile kernels for.
GRID_STEP = 16
TOKEN_STEP = 8
BATCH_TOKENS = 256  # Larger batches take more memory and are hardly faster.
BULK_NICENESS = 10


class Network:
    def __init__(self, folder: Path, card: Card, threads: int | None) -> None:
        self._graph = (folder / "model.xml").read_bytes()
        with (folder / "model.bin").open("rb") as file:
            self._weights = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        self._group = card.group
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._threads = threads
        self._bound: list[NDArray[Any]] = []
        self._cores = threads or _usable_cores()
        # Reranking is part of a search, so it keeps its priority.
        lower = _lower_priority if card.task == "encode" else None
        self._pool = ThreadPoolExecutor(self._cores, "snip-bulk", lower)
        self._spare: SimpleQueue[Any] | None = None
        self._lock = threading.Lock()

    @cached_property
    def _urgent(self) -> Any:
        with self._lock:
            return self._compile(1, self._threads or 0)[0]

    def prepare(self, text: str, prompt: str) -> tuple[Encoding, int]:
        tokens = self._tokenizer.encode(prompt + text)
        return tokens, len(tokens)

    def start(self, batch: Sequence[Encoding]) -> Callable[[], NDArray[np.float32]]:
        """OpenVINO takes a quarter of a millisecond to bind new inputs, so they are reused."""
        inputs = lay_out(batch)
        if [each.shape for each in inputs] == [each.shape for each in self._bound]:
            for bound, each in zip(self._bound, inputs, strict=True):
                bound[:] = each
        else:
            self._bound, copies = [], [each.copy() for each in inputs]
            for number, copy in enumerate(copies):
                self._urgent.set_input_tensor(number, ov.Tensor(copy, shared_memory=True))
            self._bound = copies  # last, so that inputs which failed to bind are never reused
        self._urgent.start_async()
        return self._finish

    def _finish(self) -> NDArray[np.float32]:
        self._urgent.wait()
        return np.array(self._urgent.get_output_tensor().data)

    def run(self, texts: Sequence[Text], prompt: str) -> NDArray[np.float32]:
        tokens = self._tokenizer.encode_batch_fast(
            [
                prompt + text if isinstance(text, str) else (prompt + text[0], text[1])
                for text in texts
            ]
        )
        order = sorted(range(len(tokens)), key=lambda n: -len(tokens[n]))
        # Only a few batches wait in the pool, so a large call does not hold up a small one.
        window = threading.Semaphore(self._cores + 1)
        futures = []
        for batch in _batches([tokens[n] for n in order], self._cores):
            window.acquire()
            futures.append(self._pool.submit(self._run_batch, batch))
            futures[-1].add_done_callback(lambda _: window.release())
        return np.concatenate([future.result() for future in futures])[np.argsort(order)]

    def _run_batch(self, batch: Sequence[Encoding]) -> NDArray[np.float32]:
        with self._lock:
            if self._spare is None:
                requests = self._compile(self._cores, self._cores)
                self._spare = SimpleQueue()
                for request in requests:
                    self._spare.put(request)
        request = self._spare.get()
        try:
            return np.asarray(request.infer(lay_out(batch))[0])
        finally:
            self._spare.put(request)

    def _compile(self, streams: int, threads: int) -> list[Any]:
        """One warm request for each stream. Each use has its own, which only it pays for."""
        try:
            return self._compile_in_groups(streams, threads)
        except RuntimeError:  # Without 8-bit dot products there may be no kernel for a group.
            self._group = 0
            return self._compile_in_groups(streams, threads)

    def _compile_in_groups(self, streams: int, threads: int) -> list[Any]:
        options = {
            "INFERENCE_PRECISION_HINT": "f32",
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": self._group,
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": threads,
            "ENABLE_CPU_PINNING": False,  # The cores are shared with Postgres.
        }
        core = ov.Core()
        weights = ov.Tensor(np.frombuffer(self._weights, np.uint8), shared_memory=True)
        compiled = core.compile_model(core.read_model(self._graph, weights), "CPU", options)
        requests = [compiled.create_infer_request() for _ in range(streams)]
        for request in requests:
            request.infer(lay_out([self._tokenizer.encode("warm up")]))
        # OpenVINO now has the matrices in its own layout, and need not hold ours in memory too.
        if sys.platform == "linux":
            self._weights.madvise(mmap.MADV_DONTNEED)
        return requests


def lay_out(batch: Sequence[Encoding]) -> list[NDArray[Any]]:
    """The graph's inputs. Tokens lie end to end, so that no projection spends time on padding;
    only attention and pooling see a padded grid, with a row for each text.

    ids, types, positions   (tokens)         what each token is
    cells                   (tokens)         each token's place in the flattened grid
    grid                    (texts, width)   each cell's token
    mask                    (texts, width)   1 for a token, 0 for padding
    """
    frame = _frame(tuple(map(len, batch)))
    ids = [token for tokens in batch for token in tokens.ids]
    types = [kind for tokens in batch for kind in tokens.type_ids]
    spare = [0] * (len(frame[0]) - len(ids))
    return [np.array(ids + spare, np.int32), np.array(types + spare, np.int32), *frame]


@lru_cache(maxsize=64)
def _frame(text_lengths: tuple[int, ...]) -> list[NDArray[Any]]:
    """The inputs that follow from the texts' lengths alone."""
    lengths = np.array(text_lengths)
    columns = np.arange(-(-lengths.max() // GRID_STEP) * GRID_STEP)
    mask = columns < lengths[:, None]
    cells = np.flatnonzero(mask).astype(np.int32)
    grid = (lengths.cumsum() - lengths)[:, None] + columns * mask
    # Each token count compiles and keeps its own kernels, and a change from one batch to the next
    # costs more than a few spare tokens do. So most queries get the same count.
    step = TOKEN_STEP // 2 if TOKEN_STEP < len(cells) <= 4 * TOKEN_STEP else TOKEN_STEP
    cells = np.pad(cells, (0, -len(cells) % step))
    return [cells % len(columns), cells, grid.astype(np.int32), mask.astype(np.float32)]


def _batches(longest_first: list[Encoding], cores: int) -> Iterator[list[Encoding]]:
    """Batches shrink towards the end, so that all cores finish together."""
    left = sum(map(len, longest_first))
    start = 0
    while start < len(longest_first):
        budget = min(BATCH_TOKENS, max(64, left // (2 * cores)))
        batch = longest_first[start : start + max(1, budget // len(longest_first[start]))]
        start += len(batch)
        left -= sum(map(len, batch))
        yield batch


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _lower_priority() -> None:
    if sys.platform == "linux":  # Elsewhere this would apply to the whole process.
        os.nice(BULK_NICENESS)
