import itertools
import random
import string
from datetime import UTC, datetime

from app.links.changes import Changes
from app.links.deleting import Delete, delete_links
from app.links.model import LinkFields, LinkInput
from app.links.reading import link_batches
from app.links.row import links_sql
from app.links.writing import Write, patch_link, write_links
from app.upkeep.embedding import count_pending, encode_batch, read_batch, store_batch
from app.upkeep.owners import OwnerChange, change_owner, describe_owner
from app.vectors import backlog
from app.vectors.models import active_encoder
from tests.support.links import codes, link, store


def stored(snip, owner_id=1):
    with snip.database.transaction() as conn:
        return {row.code: row for batch in link_batches(conn, owner_id) for row in batch}


def count(snip, table):
    with snip.database.transaction() as conn:
        return conn.execute(f"SELECT count(*) FROM snip.{table}").fetchone()[0]


def test_events_in_any_order_end_in_the_same_state(snip):
    events = [("write", 1), ("delete", 2), ("write", 3), ("delete", 4)]
    cases = [order for size in (3, 4) for order in itertools.permutations(events[:size])]
    for owner_id, order in enumerate(cases, 1):
        for action, version in [*order, *order]:  # each is also delivered twice
            if action == "write":
                store(snip, owner_id, [link("a", f"v{version}", version=version)], embed=False)
            else:
                delete_links(snip, [Delete(owner_id, ("", "a"), version)])
        titles = [row.title for row in stored(snip, owner_id).values()]
        assert titles == (["v3"] if len(order) == 3 else []), order


def test_a_write_with_no_version_applies_and_keeps_the_number(snip):
    def write(**fields):
        return store(snip, 1, [link("a", **fields)], embed=False)[0].status

    assert [write(version=5), write(title="same version", version=5), write(title="none")] == [
        "created", "updated", "updated",
    ]  # fmt: skip
    assert write(version=4) == "skipped"
    assert delete_links(snip, [Delete(1, ("", "a"))]) == ["deleted"]
    assert [write(version=5), write(title="back"), write(version=4)] == [
        "skipped",
        "created",
        "skipped",
    ]
    assert stored(snip)["a"].version == 5


def test_new_owners_are_not_looked_up_one_by_one(snip, monkeypatch):
    delete_links(snip, [Delete(7, ("", "a"), version=5)])
    store(snip, 9, [link("a", version=5)], embed=False)
    looked_up, select = set(), Changes._select

    def recording(changes, table, columns, owner_id, keys):
        looked_up.add(owner_id)
        return select(changes, table, columns, owner_id, keys)

    monkeypatch.setattr(Changes, "_select", recording)
    late = LinkInput(**link("a", version=4))
    results = write_links(snip, [Write(owner_id, late) for owner_id in range(1, 30)])
    assert {result.owner_id for result in results if result.status == "skipped"} == {7, 9}
    assert looked_up == {7, 9}


def test_walking_reads_each_link_once_with_the_default_planner_costs(snip):
    store(snip, 1, [link(f"c{n}") for n in range(12_000)], embed=False)
    with snip.database.transaction(settings="SET LOCAL random_page_cost = 4;") as conn:
        select = "SELECT pg_stat_get_xact_tuples_returned('snip.links_pkey'::regclass)"
        [(before,)] = conn.execute(select)
        assert sum(map(len, link_batches(conn, 1))) == 12_000
        [(after,)] = conn.execute(select)
    assert after - before < 13_000


def test_replacing_empties_what_is_not_given_and_merging_keeps_it(snip):
    created = datetime(2020, 1, 2, tzinfo=UTC)
    full = link("a", "Title", notes="Notes", tags=["t"], metadata={"k": 1}, created_at=created)
    store(snip, 1, [full, full | {"code": "b"}], embed=False)
    store(snip, 1, [link("a", "New")], embed=False)
    store(snip, 1, [link("b", "New")], embed=False, merge=True)
    assert stored(snip)["a"][4:9] == ("New", "", [], created, {})
    assert stored(snip)["b"][4:9] == ("New", "Notes", ["t"], created, {"k": 1})


def test_one_batch_may_write_a_link_twice(snip):
    results = store(snip, 1, [link("a", "first"), link("a", "second"), link("A", "other")])
    assert [result.status for result in results] == ["created", "updated", "created"]
    assert codes(snip, 1, "first", mode="keyword") == []
    assert codes(snip, 1, "second", mode="keyword") == ["a"]
    assert describe_owner(snip, 1).vectors == 2


def test_odd_text_comes_back_as_it_was(snip):
    odd = "a\\b 'q' \"d\" {x,y} NULL\t\\N\r\n%s 🎉"
    fields = link(
        "c'\\%s/x", odd, notes=odd, tags=[odd, "NULL"], metadata={odd: [1.5, True, None, odd]}
    )
    store(snip, 1, [fields], embed=False)
    row = stored(snip)[fields["code"]]
    assert {name: getattr(row, name) for name in fields} == fields
    assert codes(snip, 1, "null", mode="keyword", tags=[odd]) == [fields["code"]]
    assert store(snip, 1, [fields], embed=False)[0].status == "unchanged"


def test_only_a_change_of_text_is_embedded_again(snip):
    store(snip, 1, [link("a", "Garden tools")])
    store(snip, 1, [link("a", "Garden tools", metadata={"k": 1}, version=3)], embed=False)
    patch_link(snip, 1, ("", "a"), LinkFields(code="b", url="https://other.example"))
    assert (count_pending(snip), codes(snip, 1, "spade", mode="vector")) == (0, ["b"])
    store(snip, 1, [link("b", "Tax forms")], embed=False)
    assert (count_pending(snip), count(snip, "passages")) == (1, 0)


def test_a_vector_of_text_that_has_since_changed_is_thrown_away(snip):
    store(snip, 1, [link("a", "Garden tools")], embed=False)
    model_id, encoder = active_encoder(snip)
    batch = snip.database.write(
        lambda conn: read_batch(conn, backlog.claim(conn, model_id, None, 9))
    )
    store(snip, 1, [link("a", "Tax forms")], embed=False)
    assert len(batch.tasks) == 1
    assert store_batch(snip, batch.tasks, encode_batch(encoder, batch)) == []
    assert (count_pending(snip), count(snip, "passages")) == (1, 0)


def test_a_link_without_text_is_embedded_by_its_url_unless_that_has_no_words(snip):
    urls = ["https://shop.example/garden/wheelbarrow", "https://192.0.2.1/42"]
    store(snip, 1, [{"url": url} for url in urls])
    assert (describe_owner(snip, 1).vectors, count_pending(snip)) == (1, 0)
    assert len(codes(snip, 1, "gardening cart", mode="vector")) == 1


def test_deleting_leaves_nothing_even_of_notes_too_large_for_a_tsvector(snip):
    rng = random.Random(1)
    words = ["".join(rng.choices(string.ascii_lowercase, k=8)) for _ in range(110_000)]
    store(snip, 1, [link("huge", notes=" ".join(words)), link("small", "Tiny")], embed=False)
    assert codes(snip, 1, words[-1], mode="keyword") == ["huge"]
    delete_links(snip, [Delete(1, ("", "huge")), Delete(1, ("", "small"))])
    assert [count(snip, table) for table in ("links", "postings", "backlog")] == [0, 0, 0]


def test_a_new_language_re_analyses_the_links(snip):
    store(snip, 1, [link("a", "Alte Häuser"), link("b", "Running")], embed=False)
    options = {"mode": "keyword", "correct": False}
    assert codes(snip, 1, "Haus ", **options) == []
    change_owner(snip, 1, OwnerChange(language="German"))
    assert (codes(snip, 1, "Haus ", **options), codes(snip, 1, "runs ", **options)) == (["a"], [])
    delete_links(snip, [Delete(1, ("", "a")), Delete(1, ("", "b"))])
    assert count(snip, "postings") == 0


def test_many_ids_do_not_tempt_the_planner_to_read_all_of_an_owners_links(snip):
    def plan(count):
        with snip.database.transaction() as conn:
            select = f"EXPLAIN SELECT title FROM snip.links WHERE {links_sql(1, range(count))}"
            return conn.execute(select).fetchall()

    assert plan(1_000) == plan(3)
