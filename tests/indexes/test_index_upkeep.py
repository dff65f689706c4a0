"""Indexes come and go by themselves, and recover from whatever stops a build."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from app.database import jobs
from app.errors import SnipError
from app.indexes import upkeep
from app.indexes.status import index_faults, index_status
from app.indexes.upkeep import choose_index, mend_indexes, settle
from app.upkeep import background
from app.upkeep.background import Background
from app.upkeep.embedding import count_pending
from app.upkeep.owners import delete_owner
from tests.support.links import ask, link, store
from tests.support.threads import eventually
from tests.support.vectors import delete_codes, indexes_of, made_up, sql, store_vectors

VECTORS = made_up(400)
BUILDS = """SELECT pid FROM pg_stat_activity
    WHERE datname = current_database() AND query LIKE 'CREATE INDEX%' AND state = 'active'"""


def kind_in_use(snip, owner_id):
    return sql(snip, "SELECT index_kind FROM snip.vector_sets WHERE owner_id = %s", owner_id)[0][0]


@contextmanager
def builds_held_up(snip):
    """A concurrent build waits for older snapshots before it ends."""
    with snip.database.transaction(snapshot=True) as conn:
        conn.execute("SELECT 1")
        yield


def wait_for_build(snip, owner_id):
    eventually(lambda: indexes_of(snip, owner_id))
    return sql(snip, BUILDS)[0][0]


@pytest.mark.parametrize("owner_id", [1, -2, 2**63 - 1])
def test_an_index_follows_the_owners_size(snip, owner_id):
    store_vectors(snip, owner_id, VECTORS[:100])
    settle(snip, [owner_id])
    assert indexes_of(snip, owner_id) == []

    store_vectors(snip, owner_id, VECTORS[100:110], first=100)
    assert index_faults(snip) == [(owner_id, f"Owner {owner_id} lacks its index.")]
    settle(snip, [owner_id])
    [(_, definition, valid)] = built = indexes_of(snip, owner_id)
    assert valid
    assert "USING hnsw" in definition
    assert (kind_in_use(snip, owner_id), index_faults(snip)) == ("hnsw-bits", [])

    delete_codes(snip, owner_id, range(20))
    settle(snip, [owner_id])
    assert indexes_of(snip, owner_id) == built  # just under the threshold

    delete_codes(snip, owner_id, range(50))
    settle(snip, [owner_id])
    assert (indexes_of(snip, owner_id), kind_in_use(snip, owner_id)) == ([], None)


def test_deleting_an_owner_drops_only_its_index(snip):
    for owner_id in 1, 11:
        store_vectors(snip, owner_id, VECTORS[:120])
    settle(snip, [1, 11])
    delete_owner(snip, 1)
    assert (len(indexes_of(snip, 1)), len(indexes_of(snip, 11))) == (0, 1)


def test_an_index_is_built_anew_when_half_its_vectors_have_gone(snip):
    store_vectors(snip, 1, VECTORS)
    settle(snip, [1])
    before = indexes_of(snip, 1)
    delete_codes(snip, 1, range(250))
    mend_indexes(snip)
    [after] = indexes_of(snip, 1)
    assert after not in before


def test_a_crowd_that_comes_later_is_left_out_of_a_new_index(snip):
    store_vectors(snip, 1, VECTORS[:120])
    settle(snip, [1])
    store_vectors(snip, 1, [VECTORS[200]] * 700, first=120)
    settle(snip, [1])
    [(oid, _, _)] = built = indexes_of(snip, 1)
    assert sql(snip, "SELECT reltuples FROM pg_class WHERE oid = %s", oid)[0][0] < 200
    settle(snip, [1])
    assert indexes_of(snip, 1) == built

    # As after a kill between the build and its record.
    sql(snip, "UPDATE snip.vector_sets SET index_kind = NULL")
    mend_indexes(snip)
    assert [index in built for index in indexes_of(snip, 1)] == [False]
    assert index_faults(snip) == []


def test_an_operators_choice_outranks_the_size(snip):
    store_vectors(snip, 1, VECTORS[:120])
    for choice, expected in ("ivfflat", "ivfflat"), ("none", None), (None, "hnsw-bits"):
        choose_index(snip, 1, choice)
        settle(snip, [1])
        assert (kind_in_use(snip, 1), len(indexes_of(snip, 1))) == (expected, bool(expected))


def test_an_index_that_someone_dropped_comes_back(snip):
    store_vectors(snip, 1, VECTORS[:120])
    settle(snip, [1])
    [(name,)] = sql(snip, "SELECT %s::regclass::text", indexes_of(snip, 1)[0][0])
    sql(snip, f"DROP INDEX {name}")
    assert index_faults(snip) == [(1, "Owner 1 lacks its index.")]
    mend_indexes(snip)
    assert len(indexes_of(snip, 1)) == 1


def test_an_interrupted_build_is_noticed_and_redone(snip):
    store_vectors(snip, 1, VECTORS[:120])
    with ThreadPoolExecutor() as pool, builds_held_up(snip):
        building = pool.submit(mend_indexes, snip)
        sql(snip, "SELECT pg_terminate_backend(%s::integer, 5000)", wait_for_build(snip, 1))
        with pytest.raises(SnipError):
            building.result()
    assert "invalid index" in index_faults(snip)[0][1]
    assert kind_in_use(snip, 1) is None
    mend_indexes(snip)
    assert [valid for *_, valid in indexes_of(snip, 1)] == [True]
    assert index_faults(snip) == []


def test_the_build_of_a_killed_process_is_taken_over(snip):
    store_vectors(snip, 1, VECTORS[:120])
    environment = os.environ | {"SNIP_DATABASE_URL": snip.database.url}
    command = [sys.executable, "-m", "app", "index", "build", "--owner", "1"]
    with builds_held_up(snip):
        with subprocess.Popen(command, env=environment) as process:
            wait_for_build(snip, 1)
            process.kill()
        [(begun, *_)] = indexes_of(snip, 1)
        sql(snip, "UPDATE snip.jobs SET expires_at = now()")
        mend_indexes(snip, wait=False)
    mend_indexes(snip)
    assert [(oid, valid) for oid, _, valid in indexes_of(snip, 1)] == [(begun, True)]
    assert kind_in_use(snip, 1) == "hnsw-bits"


def test_rivals_build_each_index_once(snip, monkeypatch):
    built, create = [], upkeep.create_index
    monkeypatch.setattr(upkeep, "create_index", lambda *a: built.append(a[1][0]) or create(*a))
    for owner_id in 1, 2, 3:
        store_vectors(snip, owner_id, VECTORS[:120])
    with ThreadPoolExecutor() as pool:
        list(pool.map(mend_indexes, [snip] * 4))
    assert sorted(built) == [1, 2, 3]


def test_a_server_builds_while_writes_searches_and_the_backlog_go_on(snip, monkeypatch):
    monkeypatch.setattr(background, "_INDEX_SECONDS", 0.05)
    store_vectors(snip, 1, VECTORS[:120])
    server = Background(snip)
    try:
        with builds_held_up(snip):
            server.start()
            wait_for_build(snip, 1)
            store(snip, 1, [link("shoes", "Children's running shoes")], embed=False)
            eventually(lambda: count_pending(snip) == 0)
            assert ask(snip, 1, "sneakers for kids", mode="vector").hits[0].code == "shoes"
            assert ([s.state for s in index_status(snip)], index_faults(snip)) == (["building"], [])
        eventually(lambda: kind_in_use(snip, 1))
    finally:
        server.stop()


def test_old_pgvector_builds_serially(snip):
    store_vectors(snip, 1, VECTORS[:120])
    settle(snip, [1])
    [(version, options)] = sql(
        snip,
        """SELECT extversion, reloptions FROM pg_extension, pg_index JOIN pg_class ON oid = indrelid
            WHERE extname = 'vector' AND indexrelid = %s""",
        indexes_of(snip, 1)[0][0],
    )
    assert ("parallel_workers=0" in options) == (tuple(map(int, version.split("."))) < (0, 8, 2))


def test_a_lease_is_kept_while_held_and_free_afterwards(snip, monkeypatch):
    monkeypatch.setattr(jobs, "LEASE_SECONDS", 0.1)
    expiry = "SELECT expires_at FROM snip.jobs"
    with jobs.lease(snip.database, "job") as first, jobs.lease(snip.database, "job", 0) as second:
        assert (first, second) == (True, False)
        at_first = sql(snip, expiry)
        eventually(lambda: sql(snip, expiry) > at_first)
    with jobs.lease(snip.database, "job", 0) as third:
        assert third
