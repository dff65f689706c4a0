import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.operations.fuzz_targets import TARGETS
from tests.operations.schema_fuzzing import fuzz_schema


def test_requests_made_from_the_schema_get_no_5xx(start, tmp_path):
    statuses = fuzz_schema(start(), tmp_path, examples=10, seed=1, phases="examples,fuzzing")
    assert statuses[200] > 20
    assert max(statuses) < 500


@pytest.mark.parametrize("name", TARGETS)
@given(data=st.data())
def test_a_parser_takes_its_seeds_with_a_piece_replaced(name, data):
    seed = data.draw(st.sampled_from(TARGETS[name].seeds))
    start, lost = data.draw(st.integers(0, len(seed))), data.draw(st.integers(0, 20))
    piece = data.draw(st.binary(max_size=8) | st.text(max_size=8).map(str.encode))
    TARGETS[name].check(seed[:start] + piece + seed[start + lost :])
