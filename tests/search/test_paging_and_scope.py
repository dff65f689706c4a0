from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.search import scope
from app.search.engine import search
from app.search.fusion import fuse
from app.search.request import Filters, SearchRequest
from tests.support.links import ask, codes, link

THINGS = "shoes", "boots", "sandals", "socks", "kettles"
COLOURS = "red", "blue", "dark green", "green dark", "plain", "striped"
START = datetime(2025, 1, 1, tzinfo=UTC)
# Titles repeat, so that both legs are full of ties.
LINKS = [
    link(
        f"item{n}",
        f"{COLOURS[n % 6]} {THINGS[n % 5]}",
        tags=["Rare"] * (n >= 228) + ["odd"] * (n % 2),
        domain="b.example" if n % 20 == 0 else "",
        created_at=START + timedelta(days=n),
    )
    for n in range(240)
]
MODES = "hybrid", "keyword", "vector"


@pytest.fixture(scope="module")
def shop(owner_of):
    return owner_of(LINKS)


@settings(max_examples=12)
@given(
    st.sampled_from(MODES),
    st.sampled_from(["red shoes", "footwear", "item7", "item"]),
    st.sampled_from([{}, {"depth": 7}, {"min_similarity": -1}, {"keyword_weight": 1, "depth": 30}]),
    st.lists(st.integers(1, 100), min_size=2, max_size=4),
)
def test_pages_of_any_size_are_slices_of_one_order(snip, shop, mode, q, options, sizes):
    options = {"mode": mode, "fields": [], **options}
    pages = (ask(snip, shop, q, limit=100, offset=at, **options) for at in (0, 100, 200))
    whole = [(hit.code, hit.score) for page in pages for hit in page.hits]
    assert len(dict(whole)) == len(whole)
    assert [score for _, score in whole] == sorted(dict(whole).values(), reverse=True)
    offset = 0
    for size in sizes:
        page = ask(snip, shop, q, limit=size, offset=offset, **options)
        assert [hit.code for hit in page.hits] == [c for c, _ in whole[offset : offset + size]]
        offset += size
        assert page.has_more == (offset < len(whole))


def test_paging_reaches_past_the_first_candidates(snip, shop):
    pages = (codes(snip, shop, "item", limit=100, offset=at) for at in (0, 100, 200))
    assert sorted(code for page in pages for code in page) == sorted(x["code"] for x in LINKS)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("q", "filters", "passes"),
    [
        ("item", {"tags": ["rare"]}, lambda n: n >= 228),
        ("item", {"tags": ["rare", "ODD"]}, lambda n: n >= 228 and n % 2),
        ("item", {"tags_any": ["rare", "none"]}, lambda n: n >= 228),
        ("item", {"tags": ["rare"], "tags_none": ["odd"]}, lambda n: n >= 228 and n % 2 == 0),
        ("item", {"tags": ["none"]}, lambda n: False),
        ("item", {"domain": "B.example"}, lambda n: n % 20 == 0),
        ("item", {"created_after": START + timedelta(days=230)}, lambda n: n >= 230),
        ("item", {"created_before": START + timedelta(days=9)}, lambda n: n < 9),
        ('"dark green"', {}, lambda n: n % 6 == 2),
        ('"dark green" -shoe -"green boots"', {}, lambda n: n % 6 == 2 and n % 5 > 1),
        ("item7", {"tags": ["rare"]}, lambda n: n >= 228),
    ],
)
def test_a_restriction_binds_each_leg_and_fills_the_page(snip, shop, mode, q, filters, passes):
    found = codes(snip, shop, q, mode=mode, limit=40, depth=40, min_similarity=-1, **filters)
    assert set(found) == {f"item{n}" for n in range(240) if passes(n)}


@pytest.fixture(params=["by id", "as for a large owner"])
def either_way(request, monkeypatch):
    if request.param != "by id":
        monkeypatch.setattr(scope, "_MOST_CHECKED_BY_ID", 0)
        monkeypatch.setattr(scope, "_MOST_DATES_READ", 0)


@pytest.mark.parametrize(("first", "end"), [(5, 230), (None, 200), (30, None), (100, 110), (9, 3)])
def test_a_period_of_any_length(snip, shop, either_way, first, end):
    after, before = (day and START + timedelta(days=day) for day in (first, end))
    filters = {"created_after": after, "created_before": before, "limit": 100}
    pages = (codes(snip, shop, "item", offset=at, **filters) for at in (0, 100, 200))
    expected = {f"item{n}" for n in range(first or 0, end or 240)}
    assert {code for page in pages for code in page} == expected


def test_a_filter_fills_the_page_with_the_gate_on(snip, shop):
    hits = ask(snip, shop, "footwear", tags=["odd"]).hits
    assert len(hits) == 10
    assert all("odd" in hit.tags and "kettles" not in hit.title for hit in hits)


def test_locked_filters_hold_beside_the_callers(snip, shop):
    request = SearchRequest(q="item", tags_any=["odd"], limit=100)
    hits = search(snip, shop, request, [Filters(tags=["rare"])]).hits
    assert {hit.code for hit in hits} == {f"item{n}" for n in range(229, 240, 2)}


def test_plain_syntax_has_no_operators(snip, shop):
    assert ask(snip, shop, "shoes -red", syntax="plain").hits[0].title == "red shoes"
    assert all("red" not in hit.title for hit in ask(snip, shop, "shoes -red", limit=100).hits)


@pytest.mark.parametrize(("k", "weights"), [(None, (1, 1)), (10, (2, 2)), (10, (3, 1))])
def test_given_weights_give_plain_rrf_of_the_two_legs(snip, shop, k, weights):
    options = {"min_similarity": -1, "limit": 30, "depth": 30}
    legs = [codes(snip, shop, "blue footwear", mode=m, **options) for m in ("keyword", "vector")]
    options |= {"k": k, "keyword_weight": weights[0], "vector_weight": weights[1]}
    hits = ask(snip, shop, "blue footwear", **options).hits
    assert [(hit.code, hit.score) for hit in hits] == fuse(legs, weights, k or 60)[:30]


@pytest.mark.parametrize(
    "padding", ["", "the " * 300, "".join(f"w{n} " for n in range(9_000))], ids=len
)
def test_phrases_hold_in_notes_of_any_length(snip, owner_of, either_way, padding):
    links = [
        link("in-order", notes=f"{padding}the quick fox"),
        link("reversed", notes=f"{padding}fox quick the"),
        link("two-fields", "the quick", notes=f"fox {padding}"),
    ]
    owner = owner_of(links, embed=False)
    assert codes(snip, owner, '"the quick fox"') == ["in-order"]
    assert set(codes(snip, owner, 'fox -"the quick fox"')) == {"reversed", "two-fields"}
