"""snip index and snip recall."""

import json

import pytest
from click.testing import CliRunner

from app.cli.main import main
from app.indexes.recall import recall_of
from app.vectors.nearest import Nearest
from tests.support.vectors import indexes_of, made_up, store_vectors


@pytest.fixture
def run(snip):
    def invoke(words, status=0):
        environment = {"SNIP_DATABASE_URL": snip.database.url}
        result = CliRunner().invoke(main, words.split(), env=environment, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in words else result.output

    return invoke


def test_building_showing_measuring_and_dropping(snip, run, tmp_path):
    store_vectors(snip, 1, made_up(1_500))
    store_vectors(snip, 2, made_up(5))
    assert [row["plan"] for row in run("index status --json")] == ["bits", "exact"]

    [built] = run("index build --owner 1 --kind hnsw-halfvec --json")
    assert (built["plan"], built["state"]) == ("hnsw-halfvec", "ready")
    assert built["index_bytes"] > 1_500 * 1_536
    before = indexes_of(snip, 1)
    assert "hnsw-halfvec" in run("index build --owner 1 --rebuild")
    assert [index in before for index in indexes_of(snip, 1)] == [False]

    (queries := tmp_path / "queries.txt").write_text("red shoes\n\ntax forms\n")
    report = run(f"recall --owner 1 --queries {queries} --target 0.9 --json")
    assert (report["queries"], len(report["filtered"])) == (2, 3)
    cheapest = next(point for point in report["curve"] if point["recall"] >= 0.9)
    assert report["recall"] == cheapest["recall"]
    assert run("index status --owner 1 --json")[0]["candidates"] == cheapest["candidates"]

    [dropped] = run("index drop --owner 1 --json")
    assert (dropped["plan"], dropped["candidates"], indexes_of(snip, 1)) == ("bits", None, [])
    assert "Recall@10 is 1.0 over 5 queries" in run("recall --owner 2")


def test_mistakes_are_named(run):
    assert "Owner 9 has no vectors" in run("index build --owner 9", 1)
    assert "Owner 9 has no vectors" in run("recall --owner 9", 1)
    assert "need --owner" in run("index build --kind ivfflat", 2)


def test_recall_counts_misses_but_not_ties():
    def answer(similarity):
        return Nearest(list(similarity), similarity, "any")

    truth = answer({1: 0.9, 2: 0.8, 3: 0.7, 4: 0.7})
    assert recall_of(answer({1: 0.9, 2: 0.8, 5: 0.7, 6: 0.7}), truth) == 1
    assert recall_of(answer({1: 0.9, 3: 0.7, 7: 0.6}), truth) == 0.5
