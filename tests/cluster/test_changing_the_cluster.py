"""Distributing, growing, rebalancing and restoring lose nothing."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest

from app.cluster.moving import isolate, place_of, rebalance
from app.cluster.nodes import add_node, init
from app.cluster.status import cluster_status
from app.context import open_snip
from app.database import backup, schema
from app.errors import SnipError
from app.indexes.status import index_status
from app.indexes.upkeep import choose_index
from app.links.writing import write_links
from app.operations.agreement import disagreements
from app.owners.owner import DEMO_OWNER
from app.settings import Settings
from app.upkeep.owners import describe_owner
from tests.cluster.layout import answers, contents, fill, worker_of, write_of
from tests.database.rows import sql
from tests.support.command import run_command
from tests.support.threads import eventually, repeating

READ = [DEMO_OWNER, 1, 2, 3, 4, 6]
WRITTEN = [11, 12, 13, 14, 15, 16]
DISTRIBUTED = "SELECT logicalrelid::text, partmethod FROM pg_dist_partition ORDER BY 1"


@contextmanager
def busy(snip):
    """Searches and writes throughout. No answer may change, fail or be lost."""
    expected = {owner_id: answers(snip, owner_id) for owner_id in READ}
    written = {owner_id: describe_owner(snip, owner_id).links for owner_id in WRITTEN}
    before = sum(written.values())

    def read(number):
        owner_id = READ[number % len(READ)]
        assert answers(snip, owner_id) == expected[owner_id]

    def write(owner_ids):
        write_links(snip, [write_of(snip, owner_id, written[owner_id]) for owner_id in owner_ids])
        written.update({owner_id: written[owner_id] + 1 for owner_id in owner_ids})

    steps = [read, lambda number: write([WRITTEN[number % 4]]), lambda _: write(WRITTEN[4:])]
    with repeating(steps, pause=0.02):
        yield
    assert sum(written.values()) > before + len(WRITTEN)
    assert {owner_id: describe_owner(snip, owner_id).links for owner_id in WRITTEN} == written
    assert {owner_id: answers(snip, owner_id) for owner_id in READ} == expected
    assert not any(disagreements(snip, owner_id) for owner_id in READ + WRITTEN)


def populate(snip):
    for owner_id in READ + WRITTEN:
        fill(snip, owner_id, 60)
    for owner_id in READ:
        choose_index(snip, owner_id, "hnsw-bits")


def assert_shard_is_tuned(snip, owner_id):
    """As the migration left the table, with the owner's index, and vacuumed."""
    assert [status.state for status in index_status(snip, [owner_id])] == ["ready"]
    with worker_of(snip.database.url, owner_id) as (there, leaf):
        [(options, toasted, vacuumed, statistics, indexes)] = there.execute(
            """SELECT reloptions, pg_relation_size(reltoastrelid),
                    pg_stat_get_last_vacuum_time(oid),
                    ARRAY(SELECT attname::text FROM pg_stats WHERE tablename = relname
                        AND attname IN ('owner_id', 'model_id', 'link_id')),
                    (SELECT count(*) FROM pg_index WHERE indrelid = pg_class.oid AND indisvalid
                        AND replace(pg_get_expr(indpred, indrelid), '''', '') ~ %s)
                FROM pg_class WHERE oid = %s::regclass""",
            [rf"owner_id = {owner_id}\M", leaf],
        )
    assert "toast_tuple_target=8160" in options
    assert (toasted, bool(vacuumed), statistics, indexes) == (0, True, ["link_id"], 1)


def test_from_one_server_to_one_worker_to_two_while_serving(plain_database, nodes):
    url = plain_database
    schema.upgrade(url)
    with open_snip(Settings(database_url=url)) as snip:
        populate(snip)
        with pytest.raises(SnipError, match="snip cluster init"):
            cluster_status(url)
        with busy(snip):
            init(url, nodes[1:2], nodes[0], shards=4)
            assert add_node(url, nodes[2])
            assert [worker.shards for worker in cluster_status(url)] == [4, 0]
            assert rebalance(url) == 2
        assert sql(url, "SELECT pg_relation_size('snip.links')") == [(0,)]
        workers = cluster_status(url)
        assert [(worker.shards, worker.links > 0) for worker in workers] == [(2, True)] * 2
        assert sum(worker.owners for worker in workers) == len(READ + WRITTEN)
        assert [(sum(w.links for w in workers),)] == sql(url, "SELECT count(*) FROM snip.links")
        for owner_id in READ:
            assert_shard_is_tuned(snip, owner_id)
        assert (add_node(url, nodes[2]), rebalance(url)) == (False, 0)


def test_isolating_owners_while_serving(snip, nodes):
    url = snip.database.url
    populate(snip)
    with snip.database.session() as conn:
        elsewhere = next(node for node in nodes[1:] if node != place_of(conn, 1).node)
        with busy(snip):
            place = isolate(url, 1, elsewhere)
            isolate(url, WRITTEN[0])
        assert place.node == elsewhere
        assert [o for o in range(1, 100) if place_of(conn, o).shard == place.shard] == [1]
    assert isolate(url, 1) == place
    assert_shard_is_tuned(snip, 1)
    with pytest.raises(SnipError, match="stored nothing"):
        isolate(url, 999)
    with pytest.raises(SnipError, match="not a worker"):
        isolate(url, 1, nodes[0])


def test_the_commands_make_a_cluster_of_an_empty_database(plain_database, database_url, nodes):
    run = partial(run_command, plain_database, "cluster")
    assert "--worker" in run("init").stderr
    assert run("init", "--worker", "a:b").exit_code == 2
    assert "already has Snip's tables" in run("init", "--worker", nodes[0]).stderr
    made = run("init", "--worker", nodes[1], "--worker", nodes[2], "--shards", 2, "--json")
    assert [(w["shards"], w["links"]) for w in json.loads(made.stdout)] == [(1, 0), (1, 0)]
    assert sql(plain_database, DISTRIBUTED) == sql(database_url, DISTRIBUTED)
    assert json.loads(run("init", "--json").stdout) == json.loads(run("status", "--json").stdout)


def test_a_restore_ends_distributed(snip, pair, tmp_path):
    url, cache = snip.database.url, snip.settings.cache
    choose_index(snip, pair[0], "hnsw-bits")
    saved = contents(url), sql(url, DISTRIBUTED), answers(snip, pair[0])
    backup.backup(url, tmp_path / "backup", cache)
    fill(snip, pair[0], 50)
    assert backup.restore(url, tmp_path / "backup", cache, drop_links=True) == 60
    assert (contents(url), sql(url, DISTRIBUTED), answers(snip, pair[0])) == saved
    assert [worker.links for worker in cluster_status(url)] == [30, 30]
    assert_shard_is_tuned(snip, pair[0])


def test_an_upgrade_distributes_a_new_owner_table(snip):
    url = snip.database.url
    sql(url, "CREATE TABLE snip.clicks (owner_id bigint PRIMARY KEY)")
    schema.upgrade(url)
    assert ("snip.clicks", "h") in sql(url, DISTRIBUTED)


def test_a_build_shows_the_progress_of_its_shard(snip):
    fill(snip, 1, 50)
    with ThreadPoolExecutor() as pool, worker_of(snip.database.url, 1) as (there, leaf):
        with there.transaction():
            there.execute("SET LOCAL citus.enable_manual_changes_to_shards = on")
            there.execute(f"LOCK TABLE {leaf} IN ROW EXCLUSIVE MODE")
            build = pool.submit(choose_index, snip, 1, "hnsw-bits")
            eventually(lambda: "waiting for writers" in str(index_status(snip, [1])[0].phase), 20)
        build.result()
    assert index_status(snip, [1])[0].state == "ready"
