import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.text.passages import PASSAGE_TOKENS, estimate_tokens, split_notes

PIECES = st.sampled_from(["word ", "A sentence. ", "\n\n", "\n", " ", "広告。", "x", "🎉", "я"])
NOTES = st.lists(st.tuples(PIECES, st.integers(1, 400)), max_size=12).map(
    lambda runs: "".join(piece * times for piece, times in runs)
)


def check(notes):
    spans = split_notes(notes)
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges) and edges[0] >= 0 and edges[-1] <= len(notes)
    assert "".join("".join(notes[a:b] for a, b in spans).split()) == "".join(notes.split())
    return spans


@given(NOTES)
def test_passages_are_ordered_bounded_and_lose_nothing(notes):
    for start, end in check(notes):
        assert estimate_tokens(notes[start:end].strip()) <= 3 * PASSAGE_TOKENS


@pytest.mark.parametrize("unit", ["x", "\n", " \n", ".", ". ", "広", "\U0001f389", "a b"])
def test_the_longest_notes_of_any_shape_give_few_passages(unit):
    assert len(check((unit * 1_000_000)[:1_000_000])) < 12_000


def test_short_or_empty_notes_are_one_passage():
    assert split_notes("") == [(0, 0)]
    assert split_notes("Two sentences. No more.") == [(0, 23)]


def test_a_cut_prefers_paragraphs_then_sentences():
    first, second = "One thing. " * 55 + "End.", "Another thing. " * 45 + "End."
    notes = f"{first}\n\n{second}"
    assert [notes[a:b] for a, b in split_notes(notes)] == [first, second]
    prose = "Some words that make a sentence. " * 100
    assert all(prose[a:b].rstrip().endswith(".") for a, b in split_notes(prose))
