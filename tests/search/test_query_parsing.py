import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.search.query import content_words, parse, terms_of

TYPED = st.text('ab1 -"“”広.é\t', max_size=25) | st.text(max_size=25)


@pytest.mark.parametrize(
    ("typed", "text", "phrases", "exclusions"),
    [
        ('"black friday" deals', "black friday deals", ["black friday"], []),
        ("«black friday»", "black friday", ["black friday"], []),
        ('jaguar -car -"land rover"', "jaguar", [], ["car", "land rover"]),
        ("hosting -.net", "hosting", [], [".net"]),
        ('15" sleeve - black 13"', '15" sleeve - black 13"', [], []),
        ("sale -20% e-mail --force", "sale -20% e-mail --force", [], []),
        ("report -2024", "report", [], ["2024"]),
        ("monitor -4k -404 -#sport", "monitor", [], ["4k", "404", "#sport"]),
        ("freezer -18C -2.5 -5°", "freezer -18C -2.5 -5°", [], []),
        ('("black friday")', "(black friday)", ["black friday"], []),
        ("促销“运动鞋”活动", "促销运动鞋活动", ["运动鞋"], []),
        ('"unclosed', '"unclosed', [], []),
        ("-x7Kp", "-x7Kp", [], []),
    ],
)
def test_operators(typed, text, phrases, exclusions):
    assert parse(typed)[:3] == (text, phrases, exclusions)


@pytest.mark.parametrize(
    ("typed", "unfinished"), [("news", True), ("news ", False), ('"news"', False), ("a -b", False)]
)
def test_only_a_bare_last_word_is_unfinished(typed, unfinished):
    assert parse(typed).unfinished is unfinished


@pytest.mark.parametrize(
    ("text", "content"),
    [
        ("how to bake bread", "bake bread"),
        ("the who", "the who"),
        ("jobs in IT", "jobs it"),
        ("vitamin a", "vitamin a"),
        ("camera SD990IS", "camera sd 990 is"),
        ("wann wurde die Brücke gebaut", "brucke gebaut"),
        ("die hard", "die hard"),
    ],
)
def test_which_words_carry_a_query(text, content):
    words, _ = terms_of(text, "english")
    carrying = zip(words, content_words(words, text, "english"), strict=True)
    assert " ".join(word.spelling for word, carries in carrying if carries) == content


@given(TYPED)
def test_plain_syntax_keeps_everything(typed):
    assert parse(typed, operators=False)[:3] == (" ".join(typed.split()), [], [])


@given(TYPED)
def test_no_letter_is_lost_or_invented(typed):
    query = parse(typed)
    kept = query.text + "".join(query.exclusions)
    assert sorted(filter(str.isalnum, kept)) == sorted(filter(str.isalnum, typed))


@given(TYPED)
def test_every_term_stands_for_words_that_it_spans(typed):
    words, terms = terms_of(parse(typed).text, "english")
    for token, numbers, _ in terms:
        assert numbers
        assert all(token.start <= words[n].start and words[n].end <= token.end for n in numbers)
