"""What export writes, ingest loads back to exactly the same links."""

import csv
import io
import itertools
import json
from datetime import UTC

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from app.context import open_snip
from app.export.cells import from_cell, to_cell
from app.export.writing import export_links
from app.ingest.pipeline import IngestOptions, ingest
from app.ingest.sources import Source
from app.links.model import LinkInput
from app.links.writing import Write, write_links
from app.settings import Settings

FORMULA = ("=", "+", "-", "@", "\t", "\r")
PIECES = [*"'\"=+-@ \t\r\n,;|[]{}\\é\xa0\ufeff", "007", "NA", "url", "https://example.com/"]
TEXT = st.lists(st.sampled_from(PIECES), max_size=6).map("".join) | st.text(max_size=12)
NAME = TEXT.map(lambda text: "".join(filter(str.isprintable, text)).strip())
SCALAR = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | TEXT
SCALAR |= st.floats(allow_nan=False, allow_infinity=False)
VALUE = st.recursive(SCALAR, lambda v: st.lists(v) | st.dictionaries(TEXT, v), max_leaves=4)
LINK = st.builds(
    LinkInput,
    code=NAME.map(lambda code: code or None),
    domain=NAME,
    url=st.tuples(st.sampled_from(["https", "ftp"]), NAME).map("{0[0]}://a.example/{0[1]}".format),
    title=TEXT,
    notes=TEXT,
    tags=st.lists(TEXT, max_size=3),
    created_at=st.none() | st.datetimes(timezones=st.just(UTC)),
    metadata=st.dictionaries(TEXT, VALUE, max_size=2),
    version=st.none() | st.integers(-(2**63) + 1, 2**63 - 1),
)
OWNERS = itertools.count(1)


@pytest.fixture(scope="module")
def snip(new_database, tmp_path_factory):
    settings = Settings(database_url=new_database(), home=tmp_path_factory.mktemp("home"))
    with open_snip(settings) as opened:
        yield opened


def exported(snip, owner_id, form="jsonl"):
    return b"".join(export_links(snip, owner_id, form))


def load(snip, content, owner_id):
    source = Source("export", io.BytesIO(content))
    report = ingest(lambda: snip, [source], IngestOptions(owner_id, wait=False))
    assert report.whole, report
    return report


@given(TEXT)
@example("=a '")
def test_a_cell_is_no_formula_and_comes_back(text):
    assert not to_cell(text).lstrip(" ").startswith(FORMULA)
    assert from_cell(to_cell(text)) == text


@given(st.lists(LINK, min_size=1, max_size=5))
@example([LinkInput(url="a.example", title="=1+1", notes=" a\r\nb" * 40_000, tags=["a,b", "c"])])
@example([LinkInput(url="a.example", notes="c,,https://b.example/,T,N,,,,\n" * 9)])
@example([LinkInput(url="a.example", title="东京", notes="这是一个很长的笔记。" * 6000)])
def test_both_formats(snip, links):
    original = next(OWNERS)
    write_links(snip, [Write(original, link) for link in links])
    for form in ("jsonl", "csv"):
        load(snip, exported(snip, original, form), copy := next(OWNERS))
        assert exported(snip, copy) == exported(snip, original)


def test_only_all_owners_names_the_owner(snip):
    owner_id = next(OWNERS)
    write_links(snip, [Write(owner_id, LinkInput(url="a.example", code="-a", tags=["=x"]))])
    assert "owner_id" not in json.loads(exported(snip, owner_id))
    content = exported(snip, None, "csv")
    last = list(csv.DictReader(io.StringIO(content.decode(), newline="")))[-1]
    assert (last["owner_id"], last["code"], last["tags"]) == (str(owner_id), "'-a", "'=x")
    report = load(snip, content, None)
    assert report.unchanged == report.links > 0
