"""The signs that a process keeps, against what Postgres holds and against plain NumPy."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.context import open_snip
from app.indexes.recall import patient_snapshot
from app.search.state import read_state
from app.settings import Settings
from app.upkeep.owners import delete_owner
from app.vectors import signs as module
from app.vectors.candidates import estimates
from app.vectors.signs import SignCache, Signs, as_words, closest
from tests.support.vectors import delete_codes, made_up, sql, store_vectors, unit

VECTORS = made_up(300)


@pytest.fixture
def snip(new_database, monkeypatch):
    monkeypatch.setattr(module, "BLOCK_LINKS", 64)
    with open_snip(Settings(database_url=new_database())) as snip:
        yield snip


def signs_of(vectors):
    count = len(vectors)
    words = as_words(vectors > 0)[..., 0].T
    return Signs(np.arange(count, dtype=np.int32), np.zeros(count, np.int16), words)


def held(conn, cache, owner_id=1):
    vectors = read_state(conn, owner_id).vectors
    signs = cache.of(conn, vectors) or cache.of(conn, vectors)
    return signs and dict(
        zip(signs.links.tolist(), (words.tobytes() for words in signs.words.T), strict=True)
    )


def expected(vectors, links):
    return {link: bytes(np.packbits(vectors[link] > 0)) for link in links}


@given(st.integers(0, 2**32), st.integers(1, 120), st.none() | st.integers(0, 100))
def test_the_closest_are_those_of_a_plain_sort(seed, most, masked):
    chance = np.random.default_rng(seed)
    vectors = VECTORS[chance.integers(40, size=100)]  # with many ties
    query = VECTORS[chance.integers(300)]
    mask = None if masked is None else chance.random(masked) < 0.5
    allowed = range(100) if mask is None else np.flatnonzero(mask)
    apart = {link: ((vectors[link] > 0) != (query > 0)).sum() for link in allowed}
    with patch.object(module, "_AT_ONCE", 32):
        found, reach = closest(signs_of(vectors), as_words(query > 0), most, mask)
    assert reach == (sorted(apart.values())[most - 1] if len(apart) >= most else None)
    assert found.links.tolist() == [n for n in allowed if reach is None or apart[n] < reach]


@pytest.mark.parametrize("dimensions", [768, 384])
def test_estimates_are_in_proportion_to_the_product_with_the_signs(dimensions):
    vectors = unit(VECTORS * (np.arange(768) < dimensions))
    plain = np.sign(vectors[1:]) @ vectors[0]
    guesses = estimates(vectors[0], signs_of(vectors[1:])).astype(float)
    assert unit(guesses) @ unit(plain) > 0.995


def test_each_snapshot_gets_its_own_signs_and_only_changed_blocks_are_read(snip, monkeypatch):
    cache, reads, read = SignCache(2**20), [], module.read_signs
    monkeypatch.setattr(module, "read_signs", lambda *given: reads.append(1) or read(*given))
    store_vectors(snip, 1, VECTORS[:250])
    with patient_snapshot(snip) as before:
        assert held(before, cache) == held(before, cache) == expected(VECTORS, range(250))
        assert len(reads) == 4
        delete_codes(snip, 1, range(64, 128))
        store_vectors(snip, 1, VECTORS[250:], first=250)
        with patient_snapshot(snip) as after:
            assert held(after, cache) == expected(VECTORS, [*range(64), *range(128, 300)])
            assert len(reads) == 4 + 3
        assert held(before, cache) == expected(VECTORS, range(250))


def test_a_read_that_hangs_holds_up_no_other_search(snip, monkeypatch):
    monkeypatch.setattr(module, "_LOCKS", 1)
    cache, has_begun, may_end = SignCache(2**20), threading.Event(), threading.Event()

    def hanging(*given, read=module.read_signs):
        has_begun.set()
        assert may_end.wait(10)
        return read(*given)

    def search(owner_id):
        with patient_snapshot(snip) as conn:
            return held(conn, cache, owner_id)

    for owner_id in 1, 2:
        store_vectors(snip, owner_id, VECTORS[:10])
    signs = search(2)
    monkeypatch.setattr(module, "read_signs", hanging)
    with ThreadPoolExecutor(1) as thread:
        reader = thread.submit(search, 1)
        assert has_begun.wait(10)
        assert (search(1), search(2)) == (None, signs)
        may_end.set()
        assert reader.result() == signs == expected(VECTORS, range(10))


def test_an_owner_that_searches_once_is_not_read(snip):
    cache = SignCache(2**20)
    store_vectors(snip, 1, VECTORS)
    with patient_snapshot(snip) as conn:
        vectors = read_state(conn, 1).vectors
        assert [cache.of(conn, vectors) is None for _ in range(3)] == [True, False, False]


def test_a_new_owner_with_an_old_id_and_as_many_links_gets_its_own_signs(snip):
    cache = SignCache(2**20)
    for vectors in VECTORS[:100], VECTORS[100:200]:
        store_vectors(snip, 1, vectors)
        with patient_snapshot(snip) as conn:
            assert held(conn, cache) == expected(vectors, range(100))
        delete_owner(snip, 1)


def test_signs_that_are_too_many_or_miscounted_are_left_to_postgres(snip):
    store_vectors(snip, 1, VECTORS)
    with patient_snapshot(snip) as conn:
        assert held(conn, SignCache(40_000)) is None
    sql(snip, "UPDATE snip.vector_sets SET stamps = stamps - '1'")
    with patient_snapshot(snip) as conn:
        assert held(conn, SignCache(2**20)) is None
