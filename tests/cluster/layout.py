"""Owners with made-up vectors, and where the cluster keeps them."""

import re
from contextlib import contextmanager

from app.cluster.moving import place_of
from app.database.admin import connect
from app.database.distribution import owner_tables
from app.links.model import LinkInput
from app.links.writing import Supplied, Write, write_links
from tests.support.links import ask
from tests.support.postgres import with_node
from tests.support.vectors import made_up

WORDS = ["amber", "basalt", "cedar", "dune", "ember", "fjord", "heron", "juniper", "kelp", "oak"]
VECTORS = made_up(1_500)


def write_of(snip, owner_id, number):
    title = " ".join(WORDS[number // step % len(WORDS)] for step in (1, 3, 7))
    link = LinkInput(
        code=f"c{number}",
        url=f"https://example.com/{number}",
        title=title,
        tags=[WORDS[number % 3]],
        created_at=1_700_000_000 + number,
    )
    return Write(owner_id, link, Supplied(snip.settings.model, [VECTORS[number % len(VECTORS)]]))


def fill(snip, owner_id, count):
    write_links(snip, [write_of(snip, owner_id, number) for number in range(count)])


def answers(snip, owner_id):
    """Hits and scores by words, and by a vector."""
    asked = [
        ask(snip, owner_id, q, mode="keyword") for q in ("cedar", "dune kelp", '"amber amber"')
    ]
    asked.append(
        ask(snip, owner_id, "", mode="vector", vector=VECTORS[3].tolist(), min_similarity=-1)
    )
    assert all(answer.hits for answer in asked)
    return [[(hit.code, hit.score) for hit in answer.hits] for answer in asked]


def contents(url):
    with connect(url) as conn:
        return {
            table: sorted(conn.execute(f"SELECT md5(t::text) FROM {table} AS t"))
            for table in owner_tables(conn)
        }


def owners_on(conn, worker):
    return [owner_id for owner_id in range(1, 30) if place_of(conn, owner_id).node == worker]


@contextmanager
def worker_of(url, owner_id):
    """A connection to the owner's worker, and the name there of its shard of the passages."""
    with connect(url) as conn:
        node = place_of(conn, owner_id).node
        [(leaf,)] = conn.execute(
            "SELECT tableoid::regclass::text FROM snip.passages WHERE owner_id = %s LIMIT 1",
            [owner_id],
        )
    with connect(with_node(url, node)) as there:
        there.execute("SET citus.show_shards_for_app_name_prefixes = '*'")
        yield there, leaf


class Traffic:
    """What the coordinator sends to its workers, by its own log."""

    def __init__(self, snip, monkeypatch):
        self.commands = []
        with snip.database.session() as conn:
            self._ranges = dict(conn.execute("SELECT shardid, shardminvalue FROM pg_dist_shard"))
        connect = snip.database.connect

        def listening(**options):
            conn = connect(**options)
            conn.execute("SET citus.log_remote_commands = on")
            conn.add_notice_handler(lambda notice: self.commands.append(notice.message_primary))
            return conn

        snip.database.close()
        monkeypatch.setattr(snip.database, "connect", listening)

    def ranges(self, action):
        """The ranges of owners whose shards the action touches."""
        self.commands.clear()
        action()
        shards = re.findall(r"snip\.\w+_(\d{6,})\b", " ".join(self.commands))
        return {self._ranges[int(shard)] for shard in shards} - {None}
