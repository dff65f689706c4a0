import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.search.fusion import fuse

RANKING = st.lists(st.integers(0, 12), unique=True)


def test_textbook_results():
    assert [item for item, _ in fuse(["abc", "cad"])] == list("acbd")
    fused = fuse(["abcd", "cae"])
    assert [item for item, _ in fused] == list("acbed")
    assert [round(score, 4) for _, score in fused[:2]] == [0.0325, 0.0323]


def test_a_tie_goes_to_the_earlier_list_and_a_weight_of_zero_drops_one():
    assert [item for item, _ in fuse(["ab", "xy"])] == list("axby")
    assert [item for item, _ in fuse(["ab", "xy"], [0, 1])] == list("xy")


@given(st.lists(st.tuples(RANKING, st.floats(0.1, 9)), min_size=1), st.floats(0.1, 100))
def test_scores_follow_the_formula(lists, k):
    fused = fuse(*zip(*lists, strict=True), k)
    assert {item for item, _ in fused} == {item for ranking, _ in lists for item in ranking}
    assert [score for _, score in fused] == sorted((score for _, score in fused), reverse=True)
    for item, score in fused:
        shares = (w / (k + ranking.index(item) + 1) for ranking, w in lists if item in ranking)
        assert score == pytest.approx(sum(shares))
