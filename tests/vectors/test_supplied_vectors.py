"""Vectors that were computed elsewhere: in a file, in an export, and with a search."""

import numpy as np
import orjson
import pytest

from app.context import open_snip
from app.errors import SnipError
from app.export.writing import export_links
from app.ingest.pipeline import IngestOptions, ingest
from app.ingest.sources import Source
from tests.support.links import ask, link
from tests.support.vectors import made_up, unit

SMALL = "intfloat/e5-small-v2"
VECTORS = unit(made_up(3)[:, :384])


@pytest.fixture
def snip(settings):
    with open_snip(settings.model_copy(update={"model": SMALL})) as snip:
        yield snip


@pytest.fixture
def load(snip, tmp_path):
    def run(owner_id, lines):
        (path := tmp_path / "links.jsonl").write_bytes(b"\n".join(lines))
        return ingest(lambda: snip, [Source(path.name, path)], IngestOptions(owner_id))

    return run


def line(code, vector, model=SMALL):
    fields = link(code, "the same title", model=model, vectors=[vector])
    return orjson.dumps(fields, option=orjson.OPT_SERIALIZE_NUMPY)


def exported(snip, owner_id):
    return b"".join(export_links(snip, owner_id, vectors=True)).splitlines()


def test_supplied_vectors_are_searched_and_exported_as_given(snip, load):
    assert load(1, [line(str(n), vector) for n, vector in enumerate(VECTORS)]).created == 3
    for n, vector in enumerate(VECTORS):
        best = ask(snip, 1, "", mode="vector", vector=(7 * vector).tolist(), model=SMALL).hits[0]
        assert (best.code, best.score) == (str(n), pytest.approx(1, abs=1e-5))
    rows = list(map(orjson.loads, exported(snip, 1)))
    assert {row["model"] for row in rows} == {SMALL}
    assert np.array_equal(np.float32([row["vectors"][0] for row in rows]), VECTORS)
    load(2, exported(snip, 1))
    assert exported(snip, 2) == exported(snip, 1)


def test_bad_vectors_reject_only_their_rows(snip, load):
    report = load(
        1,
        [
            line("good", VECTORS[0]),
            line("model", VECTORS[0], "all-MiniLM-L6-v2"),
            line("short", VECTORS[0][:100].copy()),
            line("long", made_up(1)[0]),
            line("zero", [0] * 384),
            line("nan", [12345, *[1] * 383]).replace(b"12345", b"NaN"),
        ],
    )
    assert (report.created, sorted(error.line for error in report.errors)) == (1, [2, 3, 4, 5, 6])
    assert [orjson.loads(row)["code"] for row in exported(snip, 1)] == ["good"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"vector": [1.0] * 768}, "768 dimensions"),
        ({"vector": [0.0] * 384}, "zero"),
        ({"vector": [1.0] * 384, "model": "all-MiniLM-L6-v2"}, SMALL),
    ],
)
def test_a_search_with_a_bad_vector_is_refused(snip, load, options, complaint):
    load(1, [line("a", VECTORS[0])])
    with pytest.raises(SnipError, match=complaint) as caught:
        ask(snip, 1, "title", **options)
    assert caught.value.code == "invalid_request"
