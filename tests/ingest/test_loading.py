"""Ingest against real Postgres."""

import gzip
import io
import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from app.database.embedded.server import EmbeddedServer
from app.export.writing import export_links
from app.ingest import staging
from app.ingest.pipeline import IngestOptions, ingest
from app.ingest.sources import Source
from app.links.model import LinkInput
from app.links.writing import Write, write_links
from app.owners.names import set_name
from app.progress import no_progress
from app.upkeep.embedding import count_pending
from tests.support.threads import eventually

ROOT = Path(__file__).parents[2]
A = "https://example.com/a"


def load(snip, *contents, owner_id=1, progress=no_progress, wait=False, **options):
    sources = [Source("input", io.BytesIO(content.encode())) for content in contents]
    return ingest(lambda: snip, sources, IngestOptions(owner_id, wait=wait, **options), progress)


def stored(snip, owner_id=1, **options):
    lines = b"".join(export_links(snip, owner_id, **options)).splitlines()
    return {link["code"]: link for link in map(json.loads, lines)}


def table(codes):
    return "code,url,title\n" + "".join(f"{code},{A},Title {code}\n" for code in codes)


def test_blanks_leave_fields_unless_overwritten(snip):
    load(snip, f"code,url,title,notes\na,{A},Title,Notes")
    assert load(snip, f"code,url,title\na,{A},").unchanged == 1
    assert load(snip, f"code,url,title,tags\na,{A},,x").updated == 1
    assert [stored(snip)["a"][name] for name in ("title", "notes")] == ["Title", "Notes"]
    assert load(snip, f"code,url,title\na,{A},", overwrite=True).updated == 1
    assert [stored(snip)["a"][name] for name in ("title", "notes", "tags")] == ["", "", []]


def test_a_late_version_is_counted(snip):
    load(snip, f"code,url,title,version\na,{A},New,5")
    assert load(snip, f"code,url,title,version\na,{A},Old,4").outdated == 1
    assert stored(snip)["a"]["title"] == "New"


def test_owners_by_id_and_name(snip):
    with snip.database.transaction() as conn:
        set_name(conn, 9, "acme")
    rows = "".join(f"{owner},c{n},{A}\n" for n, owner in enumerate(["2", "acme", "nobody", "-1"]))
    report = load(snip, f"owner_id,code,url\n{rows}", owner_id=None)
    assert [error.line for error in report.errors] == [4, 5]
    assert (list(stored(snip, 2)), list(stored(snip, 9))) == (["c0"], ["c1"])


def test_prune_takes_only_what_all_files_lack(snip):
    load(snip, table("abcd"))
    load(snip, table("x"), owner_id=2)
    assert load(snip, table("a"), prune=True, dry_run=True).would_prune == 3
    assert load(snip, table("a"), table("b"), prune=True).pruned == 2
    assert (list(stored(snip)), list(stored(snip, 2))) == (["a", "b"], ["x"])


@pytest.mark.parametrize("other", ["", "code,url\n", f"code,url\nb,{A}\nc,", f'[{{"url": "{A}"}},'])
def test_prune_needs_every_file_whole(snip, other):
    load(snip, table("abc"))
    report = load(snip, table("a"), other, prune=True)
    assert (report.whole, report.pruned, list(stored(snip))) == (False, 0, ["a", "b", "c"])


def test_prune_spares_links_written_meanwhile(snip):
    load(snip, table("abc"))

    @contextmanager
    def write_while_reading(step, total):
        if step == "Reading":
            links = [LinkInput(code=code, url=A, title=f"Title {code}") for code in "bn"]
            write_links(snip, [Write(1, link) for link in links])
        yield lambda done: None

    assert load(snip, table("a"), prune=True, progress=write_while_reading).pruned == 1
    assert list(stored(snip)) == ["a", "b", "n"]


def test_vectors_load_back_and_wrong_ones_are_rejected(snip):
    assert load(snip, table("ab"), wait=True).vectors_pending == 0
    links = stored(snip, vectors=True)
    for owner_id, form in [(2, "jsonl"), (3, "csv")]:
        exported = b"".join(export_links(snip, 1, form, vectors=True)).decode()
        assert load(snip, exported, owner_id=owner_id).vectors_pending == 0
        assert stored(snip, owner_id, vectors=True) == links
    wrong = [{"model": "other"}, {"model": None}, {"vectors": [[1, 2]]}, {"vectors": [[0] * 768]}]
    wrong += [{"vectors": [[None] * 768]}, {"vectors": [["x"]]}]
    rows = [json.dumps(links["a"] | {"code": n} | change) for n, change in enumerate(wrong)]
    report = load(snip, "\n".join(rows), owner_id=4)
    assert sorted(error.line for error in report.errors) == [1, 2, 3, 4, 5, 6]
    assert stored(snip, 4) == {}


def test_embedding_begins_while_the_rest_is_stored(snip, monkeypatch):
    monkeypatch.setattr(staging, "_BATCH_LINKS", 3)
    advances = []

    def wait_for_vectors(links):
        advances.append(links)
        eventually(lambda: count_pending(snip, [1]) == 0)

    @contextmanager
    def progress(step, total):
        yield wait_for_vectors if step == "Storing" else lambda done: None

    assert load(snip, table("abcde"), progress=progress, wait=True).created == 5
    assert advances == [3, 2]
    assert all(link["vectors"] for link in stored(snip, vectors=True).values())


def test_an_unchanged_file_needs_no_model(snip, monkeypatch):
    load(snip, table("ab"), wait=True)
    monkeypatch.setattr(snip, "load_encoder", lambda *_: pytest.fail("loaded"))
    assert load(snip, table("ab"), wait=True).unchanged == 2


@pytest.mark.parametrize("index", [True, False])
def test_indexing_can_be_left_to_the_server(snip, monkeypatch, index):
    load(snip, table("a"), wait=True)
    settled = []
    monkeypatch.setattr("app.upkeep.finishing.settle", lambda _, owners: settled.extend(owners))
    load(snip, table("a"), index=index)
    assert settled == [1] * index


@pytest.fixture
def start(settings):
    def run(*arguments, program=("-m", "app")):
        names = {"SNIP_DATABASE_URL": settings.database_url, "SNIP_HOME": str(settings.home)}
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [sys.executable, *program, *map(str, arguments)]
        return subprocess.Popen(command, cwd=ROOT, env=os.environ | names, **pipes)

    return run


def test_commands(start, tmp_path):
    process = start("-", "--owner", 1, "--no-wait", "--json", program=["scripts/ingest.py"])
    out, err = process.communicate(gzip.compress((table("ab") + "c,,\n").encode()))
    report = json.loads(out)
    assert (process.returncode, report["created"], report["errors"][0]["line"]) == (1, 2, 4)
    assert b"snip embed" in err
    assert json.loads(start("embed", "--json").communicate()[0]) == {"embedded": 2}
    out, _ = start("export", "--all-owners", "--format", "csv").communicate()
    assert [line[:4] for line in out.splitlines()] == [b"owne", b"1,a,", b"1,b,"]

    (path := tmp_path / "links.csv").write_text(table("a"))
    for wrong in [[], ["--owner", 0], ["--owner", 1, "--rejects", path]]:
        process = start("ingest", path, *wrong)
        assert b"Traceback" not in process.communicate()[1]
        assert process.returncode == 2
    assert path.read_text() == table("a")


def test_personal_links_come_back(start, settings, request):
    request.addfinalizer(EmbeddedServer(settings.home, settings.cache).stop)
    content = f"to,created\n{A},03/04/2026".encode("utf-16")
    options = ["--map", "url=to", "--encoding", "utf-16", "--date-order", "mdy"]
    start("open", "-", "--no-serve", *options).communicate(content)
    link = json.loads(start("export", "--personal").communicate()[0])
    assert (link["url"], link["created_at"]) == (A, "2026-03-04T00:00:00Z")


def test_killed_and_run_again(snip, start, tmp_path):
    # Few distinct titles keep the embedding short.
    rows = "".join(f"c{n},{A},Title {n % 3}\n" for n in range(9_000))
    (path := tmp_path / "links.csv").write_text(f"code,url,title\n{rows}")
    process = start("ingest", path, "--owner", 1)
    eventually(lambda: process.poll() is not None or next(export_links(snip, 1), None))
    process.kill()
    process.communicate()
    assert process.returncode == -9
    report = json.loads(start("ingest", path, "--owner", 1, "--json").communicate()[0])
    assert report["unchanged"] > 0
    assert report["unchanged"] + report["created"] == 9_000
    with snip.database.transaction() as conn:
        counts = "SELECT (SELECT count(*) FROM snip.links), (SELECT count(*) FROM snip.passages)"
        assert conn.execute(counts).fetchone() == (9_000, 9_000)
