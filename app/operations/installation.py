"""The doctor's checks of everything but the owners' data."""

import os
import platform
import shutil
from collections.abc import Iterator
from datetime import timedelta
from importlib.metadata import version

from app.cluster.nodes import workers_of
from app.cluster.status import cluster_status
from app.context import Snip
from app.database.distribution import has_citus, shard_count
from app.database.jobs import is_running
from app.database.schema import revisions
from app.embedding.store import canonical_name
from app.operations.findings import Finding, finding
from app.settings import Settings
from app.upkeep.switching import SWITCH_JOB
from app.vectors import backlog
from app.vectors.models import active_encoder, current_models

_MENDED_PGVECTOR = (0, 8, 4)
_OVERDUE = timedelta(minutes=10)
_LITTLE_DISK_BYTES = 2**30
_MUST_BE_ON = {
    "fsync": "a power cut can corrupt the database",
    "full_page_writes": "a power cut can corrupt the database",
    "synchronous_commit": "a crash can lose acknowledged writes",
    "autovacuum": "tables will bloat and searches slow down",
}


def check_variables(snip: Snip) -> Iterator[Finding]:
    known = {f"SNIP_{name.upper()}" for name in Settings.model_fields}
    for name in sorted(os.environ):
        if name.startswith("SNIP_") and name not in known and not name.startswith("SNIP_TEST_"):
            yield finding("settings", "advice", f"{name} is not a setting, and is ignored.")
    if snip.settings.log_queries:
        yield finding("settings", "advice", "SNIP_LOG_QUERIES puts users' text in the log.")


def check_versions(snip: Snip) -> Iterator[Finding]:
    """Opening the database has already refused those that are too old."""
    with snip.database.transaction(snapshot=True) as conn:
        [(postgres, pgvector)] = conn.execute(
            "SELECT split_part(current_setting('server_version'), ' ', 1), extversion"
            " FROM pg_extension WHERE extname = 'vector'"
        )
    yield finding(
        "versions",
        "ok",
        f"Snip {version('snip-search')}, Python {platform.python_version()}, Postgres {postgres},"
        f" pgvector {pgvector}, schema {revisions()[-1]}.",
    )
    if snip.settings.database_url and tuple(map(int, pgvector.split("."))) < _MENDED_PGVECTOR:
        yield finding("versions", "advice", "pgvector 0.8.4 mends faults in HNSW. Upgrade to it.")


def check_server(snip: Snip) -> Iterator[Finding]:
    with snip.database.transaction(snapshot=True) as conn:
        values = dict(conn.execute("SELECT name, reset_val FROM pg_settings").fetchall())
        [(is_standby,)] = conn.execute("SELECT pg_is_in_recovery()")
    if is_standby or values["default_transaction_read_only"] == "on":
        yield finding("settings", "fault", "The database is read-only. Use the primary server.")
    for name, risk in _MUST_BE_ON.items():
        if values[name] == "off":
            yield finding("settings", "advice", f"Postgres has {name} off, so {risk}.")
    if values["log_statement"] in ("mod", "all") or values["log_min_duration_statement"] == "0":
        yield finding("settings", "advice", "Postgres logs statements, which hold users' text.")
    if int(values["max_connections"]) < 2 * snip.settings.pool_size:
        message = f"Postgres allows {values['max_connections']} connections. Lower SNIP_POOL_SIZE."
        yield finding("settings", "advice", message)
    if not snip.settings.database_url:
        free = shutil.disk_usage(snip.settings.home).free
        if free < _LITTLE_DISK_BYTES:
            yield finding("settings", "advice", f"SNIP_HOME has only {free >> 20} MB free.")


def check_cluster(snip: Snip) -> Iterator[Finding]:
    with snip.database.transaction() as conn:
        if not shard_count(conn):
            if has_citus(conn) and workers_of(conn):
                message = "Snip's tables are on the coordinator alone. Run `snip cluster init`."
                yield finding("cluster", "advice", message)
            return
    workers = cluster_status(snip.database.url)
    for worker in workers:
        if not worker.answers:
            yield finding("cluster", "fault", f"The worker {worker.node} does not answer.")
    if all(worker.answers for worker in workers):
        yield finding("cluster", "ok", f"{len(workers)} worker(s) answer.")


def check_model(snip: Snip) -> Iterator[Finding]:
    active, *pending = current_models(snip)
    if active.revision is None:
        yield finding("model", "advice", f"{active.name} is not used yet, so it was not loaded.")
        return
    _, encoder = active_encoder(snip)
    encoder.encode_queries(["doctor"])
    yield finding("model", "ok", f"{active.name} runs on {encoder.runtime}.")
    named = snip.settings.model
    if "model" in snip.settings.model_fields_set and canonical_name(named) != active.name:
        message = f"SNIP_MODEL is ignored now. To use it, run `snip model switch {named}`."
        yield finding("model", "advice", message)
    with snip.database.transaction() as conn:
        if pending and not is_running(conn, SWITCH_JOB):
            message = f"A switch has stopped. Resume it: `snip model switch {pending[0].name}`."
            yield finding("model", "advice", message)


def check_backlog(snip: Snip) -> Iterator[Finding]:
    model = current_models(snip)[0]
    with snip.database.transaction(snapshot=True, patient=True) as conn:
        select = "SELECT count(*), min(available_at) FROM snip.backlog WHERE model_id = %s"
        [(links, oldest)] = conn.execute(select, [model.id])
        is_overdue = links and backlog.database_time(conn) - oldest > _OVERDUE
    if links:
        since = f", the oldest since {oldest:%Y-%m-%d %H:%M} UTC" if is_overdue else ""
        message = f"{links} link(s) wait for vectors{since}. A server or `snip embed` makes them."
        yield finding("backlog", "advice", message)
