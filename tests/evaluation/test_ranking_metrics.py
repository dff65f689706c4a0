import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

from app.evaluation.calibration import weigh
from app.evaluation.metrics import measure

NAMES = [f"d{n}" for n in range(15)]


def test_a_worked_example():
    # DCG = 1/log2(3) + 2/log2(5) = 1.4923; at best 2 + 1/log2(3) + 1/log2(4) = 3.1309.
    metrics = measure(["x", "b", "y", "a"], {"a": 2, "b": 1, "c": 1})
    assert metrics == pytest.approx((0.4766, 2 / 3, 1 / 2), abs=1e-4)


def test_nothing_counts_twice_or_past_the_tenth_place():
    assert measure(["a", "a"], {"a": 1}) == (1, 1, 1)
    assert measure(NAMES, {"d10": 1}) == measure([], {"a": 1}) == (0, 0, 0)


@given(
    st.permutations(NAMES), st.dictionaries(st.sampled_from(NAMES), st.integers(1, 3), min_size=1)
)
def test_ndcg_agrees_with_scikit_learn(found, right):
    expected = ndcg_score([[right.get(name, 0) for name in found]], [range(15, 0, -1)], k=10)
    assert measure(found, right).ndcg == pytest.approx(expected)


def test_the_best_threshold_lies_halfway_between_the_two_kinds():
    result = weigh([0.5, 0.7, 0.9], [-0.2, 0.1, 0.3], [])
    assert tuple(result.best.model_dump().values()) == (0.4, 1, 1)
    assert result.default.refused == pytest.approx(1 / 3)
    assert [c.refused for c in result.trade_off] == sorted(c.refused for c in result.trade_off)
