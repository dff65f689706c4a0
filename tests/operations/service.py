"""A running service with its database and its log, on a small model."""

import json
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from prometheus_client.parser import text_string_to_metric_families

from app.context import Snip, open_snip
from app.database.distribution import rows_on_workers
from app.links.reading import link_batches
from app.owners.keys import create_key
from app.settings import Settings
from app.upkeep.embedding import Batch, encode_batch
from app.vectors.models import active_encoder
from app.vectors.passages import read_vectors
from tests.support.server import Server, running_server
from tests.support.threads import eventually

SMALL_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
TOPICS = "Sourdough bread", "Tax returns", "Mountain bikes", "Jazz piano", "Coral reefs"


class Service(NamedTuple):
    server: Server
    snip: Snip
    log: Path

    def key(self, owner_id, scope="write", **options):
        return create_key(self.snip.database, owner_id, scope, **options)

    def client(self, owner_id, scope="write", **options):
        return self.server.client(self.key(owner_id, scope, **options))

    def lines(self):
        whole = self.log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in whole if line.startswith("{")]

    def logged(self, response):
        """The line that reports this response."""
        wanted = {"request_id": response.headers["x-request-id"], "message": "request"}.items()
        return eventually(lambda: [line for line in self.lines() if wanted <= line.items()])[0]

    def metric(self, name, **labels):
        with self.server.client() as client:
            families = text_string_to_metric_families(client.get("/metrics").text)
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        )


@contextmanager
def started(database_url, folder, *arguments, through=None, **options):
    """The server connects `through` another URL, if one is given."""
    log = folder / "service.log"
    options = {"SNIP_MODEL": SMALL_MODEL} | options
    with (
        open_snip(Settings(database_url=database_url, model=options["SNIP_MODEL"])) as snip,
        log.open("ab") as stderr,
        running_server(through or database_url, *arguments, stderr=stderr, **options) as server,
    ):
        yield Service(server, snip, log)


def waiting_for_locks(snip):
    select = (
        "SELECT pid FROM pg_stat_activity"
        " WHERE datname = current_database() AND wait_event_type = 'Lock'"
    )
    with snip.database.transaction() as conn:
        return conn.execute(select).rowcount + len(rows_on_workers(conn, select))


def stale_vectors(snip, owner_id):
    """The codes of links whose vectors are not what the model makes of their text now."""
    model_id, encoder = active_encoder(snip)
    stale = []
    with snip.database.transaction(snapshot=True) as conn:
        for rows in link_batches(conn, owner_id):
            stored = read_vectors(conn, owner_id, model_id, [row.id for row in rows])
            batch = Batch([], [row.passage_texts() for row in rows])
            for row, fresh in zip(rows, encode_batch(encoder, batch), strict=True):
                if row.id not in stored or (stored[row.id] * fresh).sum(axis=1).min() < 0.999:
                    stale.append(row.code)
    return stale
