"""Changes the embedding model while searches and writes go on.

The new model is `next` until every link has its vectors and every index is built. Writers queue
their links for both models meanwhile. Each step can be stopped, and is safe to repeat.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from psycopg import errors

from app.context import Snip
from app.database.connection import Connection, owner_sql
from app.database.jobs import LEASE_SECONDS, POLL_SECONDS, is_running, lease
from app.embedding.encoder import Encoder, load_encoder
from app.embedding.store import canonical_name
from app.errors import SnipError
from app.indexes.upkeep import mend_indexes
from app.indexes.vacuuming import vacuum_after_load
from app.owners.owner import lock_owners
from app.progress import Advance, Progress, no_progress
from app.upkeep.embedding import embed_available, encode_batch, read_batch
from app.upkeep.retiring import purge_retired
from app.upkeep.sweeping import link_ranges, wait_for_writers
from app.vectors import backlog
from app.vectors.backlog import Priority
from app.vectors.models import Model, current_models, encoder_for
from app.vectors.passages import Embedded, insert_vectors

SWITCH_JOB = "model switch"
LOADING_JOB = "model loading"  # each server holds one while it loads the next model
FOLLOW_SECONDS = 1.0  # how often servers look for a next model
# The most that is embedded at the moment of the switch, while writers wait.
_LAST_LINKS = 64
_LAST_TOKENS = 4_000


def switch_model(snip: Snip, name: str, progress: Progress = no_progress) -> bool:
    """Returns once this model serves: False if it did already."""
    with _only_switch(snip):
        model = _begin(snip, name)
        if model:
            noticed_by = time.monotonic() + 1.5 * FOLLOW_SECONDS
            with progress("Queueing", None) as advance:
                _enqueue_missing(snip, model, advance)
            while not _fill_and_flip(snip, model, noticed_by, progress):
                time.sleep(POLL_SECONDS)
    with progress("Removing old vectors", None):
        purge_retired(snip)
    return model is not None


def cancel_switch(snip: Snip) -> str:
    """Gives up a switch that was stopped, and removes its vectors. Returns its model's name."""
    with _only_switch(snip), snip.database.transaction() as conn:
        row = conn.execute(
            "UPDATE snip.models SET state = 'retired' WHERE state = 'next' RETURNING name"
        ).fetchone()
    purge_retired(snip)
    if row is None:
        raise SnipError("not_found", "No switch is under way.")
    return str(row[0])


@contextmanager
def _only_switch(snip: Snip) -> Iterator[None]:
    with lease(snip.database, SWITCH_JOB, LEASE_SECONDS + 1) as is_ours:
        if not is_ours:
            message = "Another `snip model switch` is running. Wait for it, or stop it first."
            raise SnipError("conflict", message)
        yield


def _begin(snip: Snip, name: str) -> Model | None:
    """The model to fill, or None if it is the one in use."""
    active, *pending = current_models(snip)
    if pending and pending[0].name == canonical_name(name):
        return pending[0]
    encoder = load_encoder(snip.settings, name)
    if (encoder.name, encoder.revision) == (active.name, active.revision):
        return None
    if pending:
        raise SnipError(
            "conflict",
            f"A switch to {pending[0].name} is unfinished. Resume it with `snip model switch`,"
            " or give it up with `snip model cancel`.",
        )
    with snip.database.transaction() as conn:
        conn.execute(
            "INSERT INTO snip.models (name, revision, dimensions, state)"
            " VALUES (%s, %s, %s, 'next')",
            [encoder.name, encoder.revision, encoder.dimensions],
        )
    return current_models(snip)[1]


def _enqueue_missing(snip: Snip, model: Model, advance: Advance) -> None:
    wait_for_writers(snip)  # those who began before the switch queue for the old model alone
    for owner_id, first, end in link_ranges(snip):
        this = owner_sql(owner_id)
        done = (
            f"WHERE {this} AND model_id = {model.id:d} AND link_id >= {first} AND link_id < {end}"
        )
        with snip.database.transaction(patient=True) as conn:
            lock_owners(conn, [owner_id])
            queued = conn.execute(
                f"""INSERT INTO snip.backlog
                        (owner_id, model_id, link_id, text_hash, priority, available_at)
                    SELECT owner_id, {model.id:d}, id, text_hash, {Priority.BULK:d}, %s
                    FROM snip.links WHERE {this} AND id >= {first} AND id < {end} AND text_hash <> 0
                        AND id NOT IN (SELECT link_id FROM snip.passages {done})
                    ON CONFLICT DO NOTHING""",
                [backlog.database_time(conn)],
            )
            advance(queued.rowcount)


def _is_nearly_filled(snip: Snip, model: Model) -> bool:
    with snip.database.transaction(snapshot=True, patient=True) as conn:
        return len(backlog.some(conn, model.id, _LAST_LINKS + 1)) <= _LAST_LINKS


def _fill(snip: Snip, model: Model, progress: Progress) -> None:
    """Under steady writes the backlog is never empty, so this stops when little is left."""
    with snip.database.transaction(snapshot=True, patient=True) as conn:
        total = backlog.count(conn, model.id)
    with progress("Embedding", total) as advance:
        while True:
            batches_near_the_end = 0
            for tasks in embed_available(snip, model):
                advance(len(tasks))
                batches_near_the_end += _is_nearly_filled(snip, model)
                if batches_near_the_end > 2:
                    break
            if _is_nearly_filled(snip, model):
                return
            time.sleep(POLL_SECONDS)  # others hold the rest, or held it when they died


def _wait_for_servers(snip: Snip, noticed_by: float) -> None:
    """So that no search has to wait while its server loads the model."""
    time.sleep(max(0, noticed_by - time.monotonic()))
    while True:
        with snip.database.transaction(snapshot=True) as conn:
            if not is_running(conn, LOADING_JOB):
                return
        time.sleep(POLL_SECONDS)


def _fill_and_flip(snip: Snip, model: Model, noticed_by: float, progress: Progress) -> bool:
    encoder = encoder_for(snip, model)
    _fill(snip, model, progress)
    with progress("Indexing", None):
        vacuum_after_load(snip, _carry_choices_over(snip, model))
        mend_indexes(snip, state="next")
    _wait_for_servers(snip, noticed_by)
    _fill(snip, model, no_progress)
    try:
        return snip.database.write(lambda conn: _flip(conn, model, encoder), patient=True)
    except SnipError as error:
        if isinstance(error.__cause__, errors.LockNotAvailable):
            return False
        raise


def _carry_choices_over(snip: Snip, model: Model) -> list[int]:
    """An operator's choice of index outlasts the model. Returns every owner that has vectors."""
    with snip.database.transaction(patient=True) as conn:
        choices = conn.execute(
            "SELECT owner_id, max(index_choice) FROM snip.vector_sets GROUP BY owner_id"
        ).fetchall()
    for owner_id, choice in choices:
        if choice:
            with snip.database.transaction(patient=True) as conn:
                lock_owners(conn, [owner_id])
                conn.execute(
                    "UPDATE snip.vector_sets SET index_choice = %s"
                    f" WHERE {owner_sql(owner_id)} AND model_id = {model.id:d}",
                    [choice],
                )
    return [owner_id for owner_id, _ in choices]


def _flip(conn: Connection, model: Model, encoder: Encoder) -> bool:
    """Holds writers back, but no search, so that the new model starts with every link."""
    conn.execute("SET LOCAL lock_timeout = '1s'")
    conn.execute("LOCK TABLE snip.owners IN SHARE ROW EXCLUSIVE MODE")
    row = conn.execute("SELECT state FROM snip.models WHERE id = %s", [model.id]).fetchone()
    if row is None or row[0] == "retired":
        raise SnipError("conflict", f"The switch to {model.name} was cancelled.")
    if row[0] == "active":
        return True
    if tasks := backlog.some(conn, model.id, _LAST_LINKS + 1):
        batch = read_batch(conn, tasks)
        if len(tasks) > _LAST_LINKS or batch.tokens > _LAST_TOKENS:
            return False
        pairs = zip(tasks, encode_batch(encoder, batch), strict=True)
        backlog.finish(conn, tasks)
        insert_vectors(conn, [Embedded(*task[:3], rows) for task, rows in pairs])
    conn.execute("UPDATE snip.models SET state = 'retired' WHERE state = 'active'")
    conn.execute("UPDATE snip.models SET state = 'active' WHERE id = %s", [model.id])
    return True
