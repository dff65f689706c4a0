import pytest

from app.search.engine import search
from app.search.request import Filters, SearchRequest
from tests.support.links import ask, codes, link


@pytest.fixture(scope="module")
def owner(owner_of):
    filler = "The plan for the week. " * 300
    return owner_of(
        [
            link("tv1", "Television buying guide"),
            link("asked", "Frequently asked questions"),
            link("law", "European data protection law"),
            link("login", "Two-factor authentication setup"),
            link("aB3xQ", "Warehouse hours"),
            link("Ab3Xq", "Staff picnic"),
            link("v21.0.1", "Firmware"),
            link("notes", "Release notes v2.10.1"),
            link("pricing", "Our prices"),
            link("plans", "Plans", domain="go.example"),
            link("theirs", "Their offer", url="https://rival.example/pricing"),
            link("guest", "Guest WiFi password"),
            link("dotnet", ".NET password rules"),
            link("fishing", "Fishing net password"),
            link("long", "Diary", notes=f"{filler} Feed the heron."),
        ]
    )


@pytest.mark.parametrize(
    ("q", "first"),
    [
        ("FAQ", "asked"),
        ("GDPR", "law"),
        ("2fa", "login"),
        ("https://snp.example/Ab3Xq", "Ab3Xq"),
        ("https://snp.example/aB3xQ", "aB3xQ"),
        ("v2.10.1", "notes"),
        ('"wi-fi"', "guest"),
        ('"the heron"', "long"),
        ('"feed the heron"', "long"),
    ],
)
def test_the_right_link_is_first(snip, owner, q, first):
    assert codes(snip, owner, q)[:1] == [first]


@pytest.mark.parametrize(
    ("q", "exact"),
    [
        ("https://rival.example/pricing", ["theirs"]),
        ("https://other.example/plans", []),
        ("go.example/plans", ["plans"]),
    ],
)
def test_a_path_is_a_code_only_on_its_own_domain(snip, owner, q, exact):
    hits = ask(snip, owner, q, explain=True).hits
    assert [hit.code for hit in hits if hit.explain.exact] == exact


def test_exclusions_follow_joined_and_dotted_words(snip, owner):
    assert codes(snip, owner, "password -wi-fi -.net", mode="keyword") == ["fishing"]
    assert codes(snip, owner, '"heron the"') == []


def test_links_outside_locked_filters_leave_no_mark_on_an_answer(snip, owner_of):
    public = [
        link(f"p{n}", title, tags=["public"]) for n, title in enumerate(["Project plan", "Deals"])
    ]

    def answers(hidden_title):
        owner_id = owner_of([*public, link("secret", hidden_title)])
        requests = [
            SearchRequest(q=q, explain=True, fields=["title"])
            for q in ("PRJ-48213", "zorblatt plan")
        ]
        found = [
            search(snip, owner_id, request, [Filters(tags=["public"])]) for request in requests
        ]
        return [(answer.hits, answer.explain.similarity_floor) for answer in found]

    assert answers("Zorblatt plan PRJ-48213") == answers("Quiet lunch ABC-11111")


def test_a_whole_identifier_beats_its_parts_however_unlike_its_link_is(snip, owner_of):
    holder = link("holder", "Recipes for a vegetarian wedding feast in the countryside")
    holder |= {"notes": "Soups, salads and cakes for a hundred guests.", "tags": ["mark9x2x"]}
    others = [link(f"other{n}", f"Mark 9 x 2, part {n}", tags=[f"mark9x{n}x"]) for n in range(3, 9)]
    owner_id = owner_of([holder, *others])
    assert codes(snip, owner_id, "mark9x2x")[0] == "holder"
