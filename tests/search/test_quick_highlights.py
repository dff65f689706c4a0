from hypothesis import example, given
from hypothesis import strategies as st

from app.search.hits import Highlighter
from app.text.analyser import analyse

SAMPLE = "dying skies Happy running sensibility e C++ mail .NET iPhone parseIso 2.10 v 's é"
SAMPLE += " %41 xn--tda ﬁt"
TEXTS = st.lists(
    st.sampled_from([*SAMPLE.split(), *"  -_./+\n\xa0"]) | st.text("abyY1'", max_size=4)
).map("".join)


@given(TEXTS, st.booleans())
@example("dying skies e-mail lying Children's https://x.example/a+b", False)
def test_the_quick_look_misses_no_term(text, is_url):
    tokens = list(analyse(text, "english", is_url))
    for term in {token.term for token in tokens}:
        expected = [(token.start, token.end, term) for token in tokens if token.term == term]
        highlighter = Highlighter({term}, "english")
        assert highlighter.find(text, is_url) == expected
        assert highlighter.spans(text, is_url)
