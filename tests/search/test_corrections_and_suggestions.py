import pytest

from app.search.engine import search
from app.search.request import Filters, SearchRequest, SuggestRequest
from app.search.suggest import suggest
from app.upkeep.owners import OwnerChange, change_owner
from tests.support.links import ask, codes, link

PUBLIC = Filters(tags=["public"])


@pytest.fixture(scope="module")
def owner(owner_of):
    links = [
        link("n1", "Newsletter signup", tags=["public"]),
        link("n2", "Newsletter archive", tags=["public"]),
        link("n3", "Newsroom running order", tags=["public"]),
        link("n4", "Speakers", notes="Fixed in TICKET-4417.", tags=["public"]),
        link("secret", "Zalando takeover"),
        link("zalendo", "A code that looks like a mistake"),
    ]
    return owner_of(links, embed=False)


def completions(snip, owner, q, *locked):
    return suggest(snip, owner, SuggestRequest(q=q), locked)


@pytest.mark.parametrize(
    ("q", "corrected"),
    [
        ("newsleter singup", "newsletter signup"),
        ("zalnado -newsleter", "zalando -newsleter"),
        ("newsletter", None),
        ("sneakers", None),
        ("zalendo", None),
        ("wer ist der Speeker", None),
        ("TICKTE-4417", None),
        ("newsleter_2", None),
        ('"newsleter"', None),
    ],
)
def test_only_plain_unknown_words_are_corrected(snip, owner, q, corrected):
    assert ask(snip, owner, q, mode="keyword").corrected_query == corrected


def test_correction_can_be_turned_off(snip, owner):
    assert codes(snip, owner, "zalnado", mode="keyword") == ["secret"]
    assert codes(snip, owner, "zalnado", mode="keyword", correct=False) == []


@pytest.mark.parametrize(
    ("q", "expected"),
    [
        ("news", ["newsletter", "newsroom"]),
        ("Signup NEWS", ["Signup newsletter"]),
        ("runni", ["running"]),
        ("ticket-44", ["TICKET-4417"]),
        ("news ", []),
        ("n", []),
        ("%_", []),
    ],
)
def test_suggestions_complete_the_last_word(snip, owner, q, expected):
    assert completions(snip, owner, q) == expected


def test_no_word_comes_from_another_owner_or_from_outside_locked_filters(snip, owner, owner_of):
    other = owner_of([link("x", "Unrelated")], embed=False)
    assert completions(snip, owner, "zalan") == ["zalando"]
    for who, locked in (other, []), (owner, [PUBLIC]):
        assert completions(snip, who, "zalan", *locked) == []
        for q in "zalnado", "zalan", "takeovr", "secret":
            answer = search(snip, who, SearchRequest(q=q, mode="keyword"), locked)
            assert (answer.hits, answer.corrected_query) == ([], None)


def test_an_owners_language_decides_the_stems(snip, owner_of):
    owner = owner_of([link("h", "Häuser kaufen")], embed=False)
    assert codes(snip, owner, "Hauses ", mode="keyword", correct=False) == []
    change_owner(snip, owner, OwnerChange(language="german"))
    assert codes(snip, owner, "Hauses ", mode="keyword", correct=False) == ["h"]
