"""One owner's work goes to one shard, and runs there as it would on a single server."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from app.context import open_snip
from app.database.connection import owner_sql
from app.errors import SnipError
from app.indexes.status import index_status
from app.indexes.upkeep import choose_index, settle
from app.links.deleting import Delete, delete_links
from app.links.model import LinkFields, LinkInput
from app.links.writing import Write, patch_link, write_links
from app.owners.owner import DEMO_OWNER, lock_owners, read_owner
from app.search.facets import owner_facets
from app.search.listing import ListRequest, list_links
from app.search.request import Filters, SimilarRequest, SuggestRequest
from app.search.similar import similar
from app.search.suggest import suggest
from app.upkeep.embedding import drain
from app.upkeep.live import embed_written
from app.upkeep.owners import OwnerChange, change_owner, describe_owner, list_owners
from app.vectors.kinds import KINDS, SCAN_SETTINGS
from tests.cluster.layout import VECTORS, Traffic, answers, fill, worker_of, write_of
from tests.support.links import ask
from tests.support.threads import eventually


def work_of(snip, owner):
    def live(code, **fields):
        link = LinkInput(code=code, url="https://example.com/", **fields)
        return write_links(snip, [Write(owner, link)])

    return {
        "hybrid": lambda: ask(snip, owner, "cedar dune"),
        "keyword": lambda: ask(snip, owner, "cedar", mode="keyword"),
        "vector": lambda: ask(snip, owner, "a tree", mode="vector"),
        "exact": lambda: ask(snip, owner, "a tree", exact=True),
        "phrase": lambda: ask(snip, owner, '"amber amber" -kelp'),
        "typo": lambda: ask(snip, owner, "junipre"),
        "code": lambda: ask(snip, owner, "c12"),
        "url": lambda: ask(snip, owner, "https://example.com/12"),
        "filters": lambda: ask(snip, owner, "dune", tags=["amber"], created_after="2020-01-01"),
        "explained": lambda: ask(snip, owner, "dune", explain=True, facets=True),
        "similar": lambda: similar(snip, owner, SimilarRequest(code="c3")),
        "suggest": lambda: suggest(snip, owner, SuggestRequest(q="cedar ju")),
        "list": lambda: list_links(snip, owner, ListRequest(tags=["amber"])),
        "facets": lambda: owner_facets(snip, owner, [Filters()]),
        "create": lambda: embed_written(snip, live("new", title="cedar"), wait=True),
        "replace": lambda: live("new", title="dune", version=1),
        "unchanged": lambda: live("new", title="dune", version=1),
        "drain": lambda: drain(snip, [owner]),
        "rename": lambda: patch_link(snip, owner, ("", "new"), LinkFields(code="newer")),
        "delete": lambda: delete_links(snip, [Delete(owner, ("", "newer"), 5)]),
        "revive": lambda: live("newer", version=6),
        "batch": lambda: fill(snip, owner, 40),
        "language": lambda: change_owner(snip, owner, OwnerChange(language="german")),
        "describe": lambda: describe_owner(snip, owner),
    }


@pytest.mark.parametrize(("owner_id", "links"), [(DEMO_OWNER, 30), (2**63 - 1, 1_200)])
def test_every_search_and_write_reaches_one_shard(snip, monkeypatch, owner_id, links):
    fill(snip, owner_id, links)
    traffic = Traffic(snip, monkeypatch)
    touched = {name: traffic.ranges(work) for name, work in work_of(snip, owner_id).items()}
    assert {name: len(ranges) for name, ranges in touched.items()} == dict.fromkeys(touched, 1)
    assert len(set().union(*touched.values())) == 1
    assert len(traffic.ranges(lambda: list_owners(snip))) > 1  # so the log does show a fan-out


def test_a_worker_is_told_to_begin_once(snip, pair, monkeypatch):
    traffic = Traffic(snip, monkeypatch)
    traffic.ranges(lambda: ask(snip, pair[0], "cedar", mode="keyword"))
    assert " ".join(traffic.commands).count("BEGIN") == 1


def test_settings_take_effect_on_the_worker(snip):
    """Without an iterative scan, HNSW gives at most `ef_search` rows. Sorting would give all."""
    fill(snip, 1, 300)
    choose_index(snip, 1, "hnsw-vector")
    select = f"""SELECT link_id FROM snip.passages WHERE {owner_sql(1)} AND model_id = 1
        ORDER BY {KINDS["hnsw-vector"].distance("%b")} LIMIT 200"""
    with snip.database.transaction(snapshot=True, settings="SET LOCAL enable_sort = off;") as conn:
        assert conn.execute(select, [VECTORS[0]]).rowcount == 40
        conn.execute("SET LOCAL hnsw.ef_search = 7")
        assert conn.execute(select, [VECTORS[0]]).rowcount == 7
        conn.execute(SCAN_SETTINGS)
        assert conn.execute(select, [VECTORS[0]]).rowcount == 200
    with snip.database.transaction(settings="SET LOCAL enable_indexscan = off;") as conn:
        conn.execute("SET LOCAL hnsw.ef_search = 7")
        assert conn.execute(select, [VECTORS[0]]).rowcount == 200


def test_a_search_walks_the_owners_index_on_its_shard(snip):
    fill(snip, 1, 1_200)
    before = answers(snip, 1)
    choose_index(snip, 1, "hnsw-bits")
    assert answers(snip, 1) == before
    [status] = index_status(snip, [1])
    assert (status.state, status.plan, status.index_bytes > 100_000) == ("ready", "hnsw-bits", True)
    snip.database.close()  # a session reports its counts as it ends
    with worker_of(snip.database.url, 1) as (there, leaf):
        scans = "SELECT sum(idx_scan) FROM pg_stat_user_indexes WHERE relid = %s::regclass"
        scans += " AND indexrelname LIKE 'near%%'"
        assert eventually(lambda: there.execute(scans, [leaf]).fetchone()[0])


def test_a_load_ends_with_the_shard_vacuumed_and_analysed(snip):
    fill(snip, 1, 300)
    settle(snip, [1])
    with worker_of(snip.database.url, 1) as (there, leaf):
        select = (
            "SELECT last_vacuum, last_analyze FROM pg_stat_user_tables WHERE relid = %s::regclass"
        )
        assert all(there.execute(select, [leaf]).fetchone())


def test_a_snapshot_holds_on_the_worker(snip, pair):
    with snip.database.transaction(snapshot=True) as conn:
        assert read_owner(conn, pair[0]).links == 30
        write_links(snip, [write_of(snip, pair[0], 30)])
        count = f"SELECT count(*) FROM snip.links WHERE {owner_sql(pair[0])}"
        assert conn.execute(count).fetchone() == (30,)
    assert describe_owner(snip, pair[0]).links == 31


def test_a_batch_across_workers_is_all_or_nothing(snip, pair):
    with pytest.raises(KeyboardInterrupt), snip.database.transaction() as conn:
        lock_owners(conn, pair)
        conn.execute("DELETE FROM snip.links")
        raise KeyboardInterrupt
    write_links(snip, [write_of(snip, owner_id, 30) for owner_id in pair])
    assert [len(list_links(snip, o, ListRequest()).links) for o in pair] == [31, 31]


def test_a_deadlock_across_workers_is_tried_again(snip, pair):
    both_hold_one, attempts = Barrier(2), []

    def cross(order):
        def work(conn):
            attempts.append(order)
            lock_owners(conn, order[:1])
            if attempts.count(order) == 1:
                both_hold_one.wait(30)
            return len(lock_owners(conn, order[1:]))

        return snip.database.write(work)

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(cross, [pair, pair[::-1]])) == [1, 1]
    assert len(attempts) > 2


def test_the_time_limit_ends_a_wait_on_a_worker(snip, pair):
    hasty = snip.settings.model_copy(update={"statement_timeout": 0.3})
    with open_snip(hasty, serving=True) as server, snip.database.transaction() as conn:
        lock_owners(conn, pair[:1])
        for count in (1, 2):  # a batch may take any time, but may not wait for a lock
            with pytest.raises(SnipError, match="too busy"):
                fill(server, pair[0], count)
