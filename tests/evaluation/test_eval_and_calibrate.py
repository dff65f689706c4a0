import json

import pytest

from app.upkeep.owners import OWNER_TABLES
from tests.support.command import run_command
from tests.support.links import codes, link, store

TITLES = {"shoes": "Children's running shoes", "tax": "Quarterly tax filing", "sofa": "Sofa beds"}
QUERIES = {"1": "sneakers", "2": "tax", "3": "xqzvtkw", "4": "not judged"}


@pytest.fixture
def run(settings):
    def invoke(*arguments, status=0):
        result = run_command(settings.database_url, *arguments)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result.output

    return invoke


def write(path, *lines):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines) + "\n", "utf-8")
    return path


def beir(folder, qrels="qrels.tsv"):
    write(folder / "corpus.jsonl", *(json.dumps({"_id": i, "title": t}) for i, t in TITLES.items()))
    write(
        folder / "queries.jsonl", *(json.dumps({"_id": i, "text": t}) for i, t in QUERIES.items())
    )
    rows = "query-id corpus-id score", "1 shoes 1", "2 tax 2", "2 sofa 0", "3 sofa 1"
    write(folder / qrels, *(row.replace(" ", "\t") for row in rows))
    return folder


def test_a_beir_folder_is_measured_and_leaves_nothing(run, snip, tmp_path):
    report = run("eval", beir(tmp_path, "qrels/test.tsv"), "--json")
    assert report["queries"] == 3
    ndcg = {mode: scores["ndcg"] * 3 for mode, scores in report["modes"].items()}
    assert ndcg == pytest.approx({"hybrid": 2, "keyword": 1, "vector": 2, "rerank": 2})
    worst = {"query": "xqzvtkw", "ndcg": 0, "right": ["sofa"], "found": []}
    assert report["modes"]["hybrid"]["worst"] == [worst]
    with snip.database.transaction() as conn:
        for table in OWNER_TABLES:
            assert conn.execute(f"SELECT count(*) FROM snip.{table}").fetchone() == (0,)


@pytest.mark.parametrize(
    ("name", "content"),
    [("corpus.jsonl", "{"), ("corpus.jsonl", "[1]"), ("queries.jsonl", "{}"), ("qrels.tsv", "a b")],
)
def test_a_bad_file_is_named(run, tmp_path, name, content):
    write(beir(tmp_path) / name, content)
    assert name in run("eval", tmp_path, status=1)


def test_a_csv_is_measured_against_live_links(run, snip, tmp_path):
    store(snip, 7, [link(*item) for item in TITLES.items()])
    path = write(tmp_path / "q.csv", "Query,Code", "sneakers,shoes", "tax,tax|gone", "kettle,")
    scores = run("eval", path, "--owner", 7, "--mode", "hybrid", "--json")["modes"]["hybrid"]
    assert (scores["recall"], scores["mrr"], scores["empty"]) == (0.75, 1, 0)
    assert "worst queries" in run("eval", path, "--owner", 7, "--mode", "keyword")
    assert "--owner" in run("eval", path, status=2)
    assert "no links" in run("eval", path, "--owner", 8, status=1)
    assert "columns" in run("eval", write(path, "a,b", "1,2"), "--owner", 7, status=1)


def test_calibration_is_stored_for_an_owner_or_the_model(run, snip, tmp_path):
    for owner in 7, 8:
        store(snip, owner, [link(*item) for item in TITLES.items()])

    def who_finds(q):
        return [owner for owner in (7, 8) if codes(snip, owner, q)]

    rows = "query,code", "sneakers for kids,shoes", "couch to sleep on,sofa", "socks,", "xqzvtkw,"
    path = write(tmp_path / "q.csv", *rows)
    assert "unanswerable refused" in run("calibrate", path, "--owner", 7)
    assert who_finds("socks") == [7, 8]
    report = run("calibrate", path, "--owner", 7, "--save", "owner", "--json")
    assert (report["best"]["answered"], report["best"]["refused"]) == (1, 1)
    assert (who_finds("socks"), who_finds("sneakers for kids")) == ([8], [7, 8])
    run("calibrate", "--save", "model", "--threshold", 9)
    assert who_finds("sneakers for kids") == [7]
    run("calibrate", "--save", "model", "--reset")
    run("calibrate", "--save", "owner", "--owner", 7, "--reset")
    assert who_finds("socks") == [7, 8]
    assert "Both kinds" in run("calibrate", write(path, *rows[:3]), "--owner", 7, status=1)
