import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.text.analyser import Kind, analyse, words_of
from app.text.exact import code_term, url_term
from app.text.folding import LANGUAGES, fold

AWKWARD = st.text("aZé9 .-_+#'%/:?=広告ガ́‍­🎉ßİ…ﬁ½\n", max_size=30) | st.text(max_size=30)


def terms(text, language="english", is_url=False):
    return {token.term for token in analyse(text, language, is_url)}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Running", "runs"),
        ("CAFÉ", "cafe"),
        ("café", "café"),
        ("Straße", "strasse"),
        ("Łódź", "lodz"),
        ("İstanbul", "istanbul"),
        ("Ærø", "aero"),
        ("Việt", "viet"),
        ("ΟΔΌΣ", "οδος"),
        ("ёлка", "елки"),
        ("ＡＢＣ１２", "abc12"),
        ("ﬁnance", "finance"),
        ("٢٠٢٦", "2026"),
        ("ｶﾞｲﾄﾞ", "ガイド"),
        ("news­letter", "newsletter"),
        ("children’s", "children"),
        ("C♯", "c#"),
        ("WH-1000XM5", "wh 1000 xm 5"),
    ],
)
def test_two_ways_to_write_give_the_same_words(one, other):
    assert words_of(one, "english") == words_of(other, "english") != []


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("WH-1000XM5", "wh1000xm5"),
        ("ERR_CONNECTION_RESET", "errconnectionreset"),
        ("e-mail", "email"),
        ("AT&T", "att"),
        ("U.S.A.", "usa"),
        ("Node.js", "nodejs"),
        ("1,000,000", "1000000"),
        ("O'Reilly", "oreilly"),
    ],
)
def test_a_compound_is_also_one_term(text, typed):
    assert terms(typed) <= terms(text)


@pytest.mark.parametrize(
    ("one", "other"),
    [("C++", "C"), ("C#", "C"), ("C#", "C++"), ("v2.10.1", "v21.0.1"), ("мой", "мои́ми")],
)
def test_different_names_stay_apart(one, other):
    assert terms(one, "none") != terms(other, "none")


def test_camel_case_has_pieces_that_are_not_words():
    assert {"~pars", "~iso", "~week"} <= terms("parseIsoWeek")
    assert "java" not in terms("JavaScript")


def test_a_url_gives_its_words_without_scheme_or_ending():
    url = "https://www.shop.example/Sm%C3%B6rg%C3%A5s/red+shoes?utm_campaign=flash"
    assert words_of(url, "none", is_url=True) == [
        *("shop", "smorgas", "red", "shoes", "utm", "campaign", "flash")
    ]


def test_an_international_host_name_is_decoded():
    assert words_of("https://xn--bcher-kva.example/xn--", "none", is_url=True) == ["bucher", "xn"]


def test_text_without_spaces_gives_characters_and_pairs():
    assert terms("新店舗Open") == {"新", "店", "舗", "新店", "店舗", "open"}


def test_the_language_chooses_the_stemmer():
    assert terms("Häuser", "german") == terms("Haus", "german")
    assert terms("shoes", "none") != terms("shoe", "none")


@given(AWKWARD, st.sampled_from(LANGUAGES), st.booleans())
def test_every_token_is_storable_and_lies_in_the_text(text, language, is_url):
    for token in analyse(text, language, is_url):
        assert 0 <= token.start < token.end <= len(text)
        assert 0 < len(token.term.encode()) < 2_000
        assert "\0" not in token.term


@given(st.text("abXY019éя -_./", max_size=40))
def test_no_letter_or_digit_is_lost(text):
    words = [token for token in analyse(text, "none") if token.kind is Kind.WORD]
    assert [c for token in words for c in token.spelling if c.isalnum()] == [
        c for c in fold(text) if c.isalnum()
    ]


@given(AWKWARD, AWKWARD)
def test_a_space_separates(left, right):
    apart = words_of(left, "english") + words_of(right, "english")
    assert words_of(f"{left} {right}", "english") == apart


def test_whole_values_ignore_how_they_are_typed():
    assert len(set(map(code_term, ["SPR-2026-DE", "spr2026de", "Spr_2026 de", "SPR–2026–DE"]))) == 1
    assert url_term("https://WWW.Example.com/a%20b/") == url_term("example.com/a b")
    assert url_term("example.com/A") != url_term("example.com/a")
