from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from app.text import analyser


@given(st.text("abcsXYZ,.:;)'-1", min_size=1, max_size=12), st.booleans())
def test_the_shortcut_gives_what_the_whole_analyser_does(chunk, in_url):
    quick = analyser._analyse_chunk(chunk, "english", in_url)
    with patch.object(analyser, "_plain_word", return_value=None):
        assert analyser._analyse_chunk(chunk, "english", in_url) == quick
