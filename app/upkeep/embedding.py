"""Drains the backlog: claims links, embeds their passages and stores the vectors."""

import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from threading import Event
from typing import NamedTuple

import numpy as np

from app.context import Snip
from app.database.connection import Connection
from app.embedding.encoder import Encoder
from app.links.reading import links_by_id
from app.progress import Advance, no_advance
from app.text.passages import estimate_tokens
from app.vectors import backlog
from app.vectors.backlog import Task
from app.vectors.models import Model, current_models, encoder_for
from app.vectors.passages import Embedded, Vectors, insert_vectors

# A batch is large enough to be sorted by length, and small enough that a crash repeats little.
_BATCH_TOKENS = 16_000
_FIRST_BATCH_LINKS = 32
_MOST_BATCH_LINKS = 1_024
_POLL_SECONDS = 0.25


class Batch(NamedTuple):
    tasks: list[Task]
    texts: list[list[str]]  # each task's passages

    @property
    def tokens(self) -> float:
        return sum(estimate_tokens(text) for texts in self.texts for text in texts)


def read_batch(conn: Connection, tasks: list[Task]) -> Batch:
    rows = {
        owner_id: links_by_id(conn, owner_id, link_ids)
        for (owner_id, _), link_ids in backlog.by_owner_and_model(tasks).items()
    }
    links = [rows[task.owner_id].get(task.link_id) for task in tasks]
    return Batch(tasks, [link.passage_texts() if link else [] for link in links])


def encode_batch(encoder: Encoder, batch: Batch) -> list[Vectors]:
    vectors = encoder.encode_documents([text for texts in batch.texts for text in texts])
    return np.split(vectors, np.cumsum([len(texts) for texts in batch.texts])[:-1])


def store_batch(snip: Snip, tasks: Sequence[Task], vectors: Sequence[Vectors]) -> list[Task]:
    """Returns the tasks that were still wanted. A link that changed meanwhile has a new one."""

    def work(conn: Connection) -> list[Task]:
        wanted = backlog.finish(conn, tasks)
        pairs = zip(tasks, vectors, strict=True)
        insert_vectors(conn, [Embedded(*task[:3], rows) for task, rows in pairs if task in wanted])
        return list(wanted)

    return snip.database.write(work, patient=True)


def _claimed_batches(
    snip: Snip, model: Model, owner_ids: Collection[int] | None, stop: Event | None
) -> Iterator[Batch]:
    links = _FIRST_BATCH_LINKS

    def claim(conn: Connection) -> Batch:
        return read_batch(conn, backlog.claim(conn, model.id, owner_ids, links))

    while (
        not (stop and stop.is_set()) and (batch := snip.database.write(claim, patient=True)).tasks
    ):
        yield batch
        fitting = _BATCH_TOKENS * len(batch.tasks) / max(batch.tokens, 1)
        links = int(max(1, min(fitting, 4 * links, _MOST_BATCH_LINKS)))


def embed_available(
    snip: Snip, model: Model, owner_ids: Collection[int] | None = None, stop: Event | None = None
) -> Iterator[list[Task]]:
    """Embeds what nobody else holds, and yields each batch's tasks once they are stored.

    The encoder has the next batch before this one is stored, so it never waits for Postgres.
    Once `stop` is set, it finishes what it holds.
    """
    held: list[tuple[Batch, Future[list[Vectors]]]] = []

    def renew_held(conn: Connection) -> None:
        backlog.renew(conn, [task for batch, _ in held for task in batch.tasks])

    def store_first() -> list[Task]:
        batch, vectors = held[0]
        while not wait([vectors], backlog.LEASE.total_seconds() / 3).done:
            snip.database.write(renew_held)
        stored = store_batch(snip, batch.tasks, vectors.result())
        del held[0]
        return stored

    encoding = ThreadPoolExecutor(1, "snip-backlog")
    try:
        encoder = None
        for batch in _claimed_batches(snip, model, owner_ids, stop):
            encoder = encoder or encoder_for(snip, model)
            held.append((batch, encoding.submit(encode_batch, encoder, batch)))
            if len(held) > 1:
                yield store_first()
        if held:
            yield store_first()
    finally:
        encoding.shutdown(wait=False, cancel_futures=True)


def count_pending(snip: Snip, owner_ids: Collection[int] | None = None) -> int:
    """Links that the active model has yet to embed."""
    model = current_models(snip)[0]
    with snip.database.transaction(snapshot=True, patient=True) as conn:
        return backlog.count(conn, model.id, owner_ids)


def models_with_backlog(
    snip: Snip, owner_ids: Collection[int] | None, *, every_model: bool = False
) -> list[Model]:
    """Of the active model, or of the next one too, those that have links waiting."""
    models = current_models(snip) if every_model else current_models(snip)[:1]
    with snip.database.transaction(snapshot=True, patient=True) as conn:
        return [model for model in models if not backlog.is_empty(conn, model.id, owner_ids)]


def drain(
    snip: Snip,
    owner_ids: Collection[int] | None = None,
    advance: Advance = no_advance,
    *,
    every_model: bool = False,
) -> int:
    """Returns, with the count that it embedded, once these owners' links all have vectors.

    That includes waiting for links that other workers hold, or held when they died.
    """
    embedded = 0
    while True:
        if not (waiting := models_with_backlog(snip, owner_ids, every_model=every_model)):
            return embedded
        before = embedded
        for model in waiting:
            encoder_for(snip, model)  # before any claim, as a first load may outlast a lease
            for tasks in embed_available(snip, model, owner_ids):
                embedded += len(tasks)
                advance(len(tasks))
        if embedded == before:
            time.sleep(_POLL_SECONDS)
