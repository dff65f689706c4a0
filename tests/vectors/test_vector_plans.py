"""Each plan against NumPy, in the cases where approximate search is known to go wrong."""

from dataclasses import replace

import numpy as np
import pytest

from app.context import open_snip
from app.indexes.recall import patient_snapshot
from app.indexes.upkeep import choose_index, mend_indexes
from app.search.state import read_state
from app.settings import Settings
from app.text.passages import split_notes
from app.vectors import nearest as plans
from app.vectors.kinds import KINDS
from app.vectors.nearest import nearest
from app.vectors.scoring import Allowed
from app.vectors.signs import SignCache
from tests.support.vectors import delete_codes, made_up, sql, store_vectors, unit

LARGE = 1
VECTORS = made_up(4_000)
QUERIES = made_up(25, seed=2)
CACHE = SignCache(2**24)


def without_autovacuum(snip):
    for number in range(16):
        sql(snip, f"ALTER TABLE snip.passages_{number} SET (autovacuum_enabled = false)")


@pytest.fixture(scope="module")
def snip(new_database):
    """Never vacuumed, and last analysed before the large owner came."""
    with open_snip(Settings(database_url=new_database())) as snip:
        without_autovacuum(snip)
        for owner_id in range(100, 140):
            store_vectors(snip, owner_id, VECTORS[:5])
        sql(snip, "ANALYZE snip.passages")
        store_vectors(snip, LARGE, VECTORS)
        yield snip


@pytest.fixture
def cheap_index(monkeypatch):
    """Plans as for a far larger owner, whose filters and second tries stay on its index."""
    monkeypatch.setattr(plans, "_INDEX_ROW_COST", 1)
    monkeypatch.setattr(plans, "EXACT_UP_TO", 100)
    monkeypatch.setattr(plans, "RESCORING_COST", 1)
    monkeypatch.setattr(plans, "_QUICKLY_SCANNED", 0)


def check(snip, owner_id, vectors, queries=QUERIES, keep=None, gone=None, depth=100):
    """Asserts full pages, exact scores and recall@10 of 0.99. Returns the plans that were used.

    The answers are the same whether the signs are scanned in memory or by Postgres.
    """
    allowed = None if keep is None else Allowed(keep, keep.mean())
    visible = np.ones(len(vectors), bool) if keep is None else keep.copy()
    if gone is not None:
        visible[gone] = False
    recalls, used = [], set()
    with patient_snapshot(snip) as conn:
        own = read_state(conn, owner_id).vectors
        for query in queries:
            found, true = nearest(conn, own, query, depth, allowed=allowed), vectors @ query
            assert nearest(conn, own, query, depth, allowed=allowed, cache=CACHE) == found
            assert len(set(found.links)) == min(depth, visible.sum())
            assert visible[found.links].all()
            scores = [found.similarity[link] for link in found.links]
            assert scores == sorted(scores, reverse=True)
            assert np.allclose(scores, true[found.links], atol=1e-5)
            bar = np.sort(true[visible])[-min(depth, 10) :][0]
            recalls.append(np.mean(scores[:10] >= bar - 1e-5))
            used.add("fell back" if found.fell_back else found.plan)
    assert np.mean(recalls) >= 0.99
    return used


class Explaining:
    """A connection that also notes the plan of each query."""

    def __init__(self, conn):
        self.conn, self.plans = conn, []

    def execute(self, statement, parameters=None, **options):
        if statement.startswith("SELECT"):
            rows = self.conn.execute(f"EXPLAIN (ANALYZE, BUFFERS) {statement}", parameters)
            self.plans.append("\n".join(row[0] for row in rows))
        return self.conn.execute(statement, parameters, **options)


def explain(snip, owner_id, **options):
    """The plans of the twenty-first run on one connection."""
    with patient_snapshot(snip) as conn:
        own = read_state(conn, owner_id).vectors
        for _ in range(20):
            nearest(conn, own, QUERIES[0], 100, **options)
        nearest(explaining := Explaining(conn), own, QUERIES[0], 100, **options)
        assert conn.execute("SELECT FROM pg_prepared_statements").fetchall() == []
    return "\n".join(explaining.plans)


def every(nth):
    return np.arange(len(VECTORS)) % nth == 0


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_index_is_used_and_finds_the_nearest(snip, kind):
    choose_index(snip, LARGE, kind)
    assert kind in check(snip, LARGE, VECTORS)
    plan = explain(snip, LARGE, also=[1, 2, 3])
    assert f"Index Scan using near_1_1_{kind.replace('-', '_')}_" in plan
    assert "Seq Scan" not in plan


def test_a_bit_scan_reads_only_the_primary_key_and_rescores_by_it(snip):
    choose_index(snip, LARGE, "none")
    assert check(snip, LARGE, VECTORS) <= {"bits", "exact"}
    plan = explain(snip, LARGE)
    assert "Index Only Scan using passages_" in plan
    assert "AND (link_id = ANY (" in plan
    assert "Seq Scan" not in plan
    assert "Join" not in plan


@pytest.mark.parametrize("choice", ["none", "hnsw-bits"])
@pytest.mark.parametrize("nth", [2, 10, 1_000])
def test_filters_give_full_pages(snip, cheap_index, choice, nth):
    choose_index(snip, LARGE, choice)
    used = check(snip, LARGE, VECTORS, keep=every(nth))
    assert bool({"hnsw-bits", "fell back"} & used) == (choice != "none" and nth < 1_000)


def test_a_filter_that_keeps_only_distant_links_falls_back_to_a_scan(snip, cheap_index):
    choose_index(snip, LARGE, "hnsw-bits")
    similarity = VECTORS @ QUERIES[0]
    distant = similarity < np.median(similarity)
    assert check(snip, LARGE, VECTORS, QUERIES[:1], keep=distant) == {"fell back"}


def test_a_small_owner_reads_none_of_a_large_neighbour(snip):
    [(neighbour,)] = sql(
        snip,
        """SELECT min(o) FROM generate_series(200, 400) AS o, generate_series(0, 15) AS r
            WHERE satisfies_hash_partition('snip.passages'::regclass, 16, r, o::bigint)
            AND satisfies_hash_partition('snip.passages'::regclass, 16, r, 1::bigint)""",
    )
    store_vectors(snip, neighbour, VECTORS[:100])
    assert check(snip, neighbour, VECTORS[:100]) == {"exact"}
    plan = explain(snip, neighbour)
    assert f"Index Cond: ((owner_id = {neighbour})" in plan
    assert "Rows Removed" not in plan


def test_vectors_stay_in_their_rows(snip):
    toasted = (
        "SELECT sum(pg_relation_size(reltoastrelid)) FROM pg_class WHERE relname ~ 'passages_'"
    )
    assert sql(snip, toasted) == [(0,)]


def test_links_that_are_asked_about_are_scored_however_far(snip):
    farthest = int(np.argmin(VECTORS @ QUERIES[0]))
    with patient_snapshot(snip) as conn:
        found = nearest(conn, read_state(conn, LARGE).vectors, QUERIES[0], 100, also=[farthest])
    assert found.similarity[farthest] == pytest.approx(VECTORS[farthest] @ QUERIES[0], abs=1e-5)
    assert farthest not in found.links


def test_thousands_of_identical_titles_hide_no_nearer_link(snip, cheap_index):
    # The copies share nearly every sign with the query, so by bits they come before all else.
    query = QUERIES[0]
    copy = unit(np.sign(query) * np.random.default_rng(3).exponential(size=768))
    nearer = unit(query + 0.6 * made_up(12, seed=4))
    assert (nearer @ query).min() > copy @ query
    vectors = np.vstack([np.tile(copy, (2_500, 1)), nearer, VECTORS[:1_200]])
    store_vectors(snip, 2, vectors)
    for choice in "none", "hnsw-bits":
        choose_index(snip, 2, choice)
        check(snip, 2, vectors, [query])
        check(snip, 2, vectors, [copy, *QUERIES])
    assert check(snip, 2, vectors, [copy]) == {"hnsw-bits"}
    assert "Index Scan using near_2_" in explain(snip, 2)
    check(snip, 2, vectors, [copy, *QUERIES], keep=np.arange(len(vectors)) >= 2_450)
    delete_codes(snip, 2, range(1, 1_500))
    check(snip, 2, vectors, [copy], gone=np.arange(1, 1_500))


def test_half_the_links_deleted_before_a_vacuum(snip):
    vectors = VECTORS[:2_400]
    store_vectors(snip, 3, vectors)
    choose_index(snip, 3, "hnsw-bits")
    gone = np.argsort(vectors @ QUERIES[0])[1_200:]  # all of the first query's neighbours
    delete_codes(snip, 3, gone)
    check(snip, 3, vectors, gone=gone)


def test_vectors_whose_signs_say_little(snip):
    """As of small models that put every text in one narrow cone."""

    def narrow(rows):
        rows = rows + 2 * made_up(1, seed=5)
        rows[:, 384:] = 0
        return unit(rows)

    vectors = narrow(VECTORS[:3_000])
    store_vectors(snip, 4, vectors)
    assert check(snip, 4, vectors, narrow(QUERIES)) == {"exact"}
    mend_indexes(replace(snip, settings=Settings(index_threshold=1_000)), [4])
    assert "hnsw-halfvec" in check(snip, 4, vectors, narrow(QUERIES))
    check(snip, 4, vectors, narrow(QUERIES), keep=np.arange(3_000) % 2 == 0)


def test_one_links_passages_do_not_fill_the_page(snip):
    notes = ("word " * 140 + "\n\n") * 600
    passages = unit(QUERIES[0] + 0.3 * made_up(len(split_notes(notes)), seed=6))
    store_vectors(snip, 5, [passages], notes=notes)
    store_vectors(snip, 5, VECTORS[:1_000], first=1)
    with patient_snapshot(snip) as conn:
        found = nearest(conn, read_state(conn, 5).vectors, QUERIES[0], 100)
    assert found.links[:10] == [0, *(np.argsort(-VECTORS[:1_000] @ QUERIES[0])[:9] + 1)]
    assert len(set(found.links)) == 100


def test_equal_signs_are_not_taken_for_equal_vectors(snip):
    chance = np.random.default_rng(7)
    alike = unit(np.sign(VECTORS[0]) * chance.exponential(size=(1_500, 768)))
    vectors = np.vstack([alike, VECTORS[1:2_500]])
    store_vectors(snip, 6, vectors)
    for depth in 1, 100:
        check(snip, 6, vectors, alike[[3, 700, 1_499]], depth=depth)


def test_a_crowd_that_an_index_leaves_out_may_not_be_of_copies(snip):
    alike = unit(VECTORS[0] * np.random.default_rng(9).uniform(0.5, 1.5, size=(800, 768)))
    vectors = np.vstack([alike, VECTORS[1:2_000]])
    store_vectors(snip, 8, vectors)
    choose_index(snip, 8, "hnsw-bits")
    check(snip, 8, vectors, alike[[3, 400, 799]])


@pytest.mark.parametrize("depth", [1, 7, 1_000])
@pytest.mark.parametrize("choice", ["none", "hnsw-bits"])
def test_any_depth_gives_a_full_page(snip, choice, depth):
    choose_index(snip, LARGE, choice)
    check(snip, LARGE, VECTORS, QUERIES[:5], depth=depth)


@pytest.mark.parametrize("choice", ["none", "hnsw-bits"])
@pytest.mark.parametrize("heavy", [1, 30])
@pytest.mark.parametrize("rest", [0, 1e-4])
def test_a_query_whose_weight_lies_in_a_few_dimensions(snip, choice, heavy, rest):
    choose_index(snip, LARGE, choice)
    is_heavy = np.argsort(np.argsort(-np.abs(QUERIES[:5]))) < heavy
    noise = rest * np.random.default_rng(10).normal(size=is_heavy.shape)
    check(snip, LARGE, VECTORS, unit(np.where(is_heavy, QUERIES[:5], noise)))


def test_many_nearly_identical_titles(snip):
    near = unit(VECTORS[0] + 0.15 * made_up(3_000, seed=8))
    vectors = np.vstack([near, VECTORS[1:2_000]])
    store_vectors(snip, 7, vectors)
    for choice in "none", "hnsw-bits":
        choose_index(snip, 7, choice)
        check(snip, 7, vectors, [*QUERIES, *near[:3], *unit(VECTORS[0] + 1.2 * QUERIES[:10])])


def test_vectors_with_no_structure_at_all(snip):
    vectors = unit(np.random.default_rng(9).normal(size=(6_040, 768)))
    store_vectors(snip, 20, vectors[40:])
    queries = [*vectors[:20], *unit(vectors[20:40] + vectors[40:60])]
    for choice in "none", "hnsw-bits":
        choose_index(snip, 20, choice)
        assert check(snip, 20, vectors[40:], queries) <= {"exact", "fell back"}
