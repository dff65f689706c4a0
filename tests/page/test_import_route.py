import gzip
import json

import pytest

from app import limits
from app.owners.keys import create_key

CSV = "code,url,title\na,https://a.example/,Alpha\nb,data:x,Bad\n"


def upload(client, content, **parameters):
    return client.post("/v1/imports", content=content, params=parameters)


def stored(client, **parameters):
    return [link["code"] for link in client.get("/v1/links", params=parameters).json()["links"]]


def test_a_dry_run_stores_nothing_and_a_second_import_changes_nothing(client):
    preview = upload(client, CSV, dry_run=True).json()
    assert ([link["title"] for link in preview["preview"]], stored(client)) == (["Alpha"], [])
    report = upload(client, gzip.compress(CSV.encode()), name="a.csv").json()
    assert (report["created"], report["rejected"], report["vectors_pending"]) == (1, 1, 1)
    assert [(error["file"], error["line"]) for error in report["errors"]] == [("a.csv", 3)]
    assert upload(client, CSV).json()["unchanged"] == 1


def test_progress_is_streamed_before_the_report(client):
    rows = "".join(f"https://a.example/{number}\n" for number in range(2500))
    *steps, last = map(json.loads, upload(client, rows, progress=True).iter_lines())
    assert [s["done"] for s in steps if s["step"] == "Reading"] == [0, 1000, 2000, 2500]
    assert {"step": "Storing", "done": 2500, "total": 2500} in steps
    assert last["report"]["created"] == 2500


def test_rows_for_another_owner_are_rejected(server, snip, client, owner):
    rows = f"owner_id,code,url\n{owner.id},mine,a.example\n999999,theirs,a.example\n"
    assert upload(client, rows).json()["rejected"] == 1
    for progress in False, True:
        assert upload(client, rows, owner_id=999999, progress=progress).status_code == 403
    with server.client(create_key(snip.database, None)) as service:
        assert upload(service, rows).status_code == 422
        assert upload(service, rows, owner_id=owner.id).json()["rejected"] == 1
        assert (stored(client), stored(service, owner_id=999999)) == (["mine"], [])


def test_only_a_key_that_may_write_can_import(server, snip, client, owner):
    token = client.post("/v1/tokens", json={}).json()["token"]
    for key in token, create_key(snip.database, owner.id, "search"):
        with server.client(key) as reader:
            assert upload(reader, CSV).status_code == 403
    assert stored(client) == []


def test_reading_options(client):
    rows = "where;what;created\nhttps://a.example/;Café;03/04/2026\n".encode("cp1252")
    options = {"map": ["url=where", "title=what"], "encoding": "cp1252", "date_order": "mdy"}
    [link] = upload(client, rows, dry_run=True, **options).json()["preview"]
    assert (link["title"], link["created_at"][:10]) == ("Café", "2026-03-04")


@pytest.mark.parametrize(
    ("content", "parameters", "code"),
    [
        (b"", {}, "invalid_file"),
        (b"\x1f\x8b damaged", {}, "invalid_file"),
        (CSV, {"map": "url=missing"}, "invalid_file"),
        (CSV, {"map": "nonsense"}, "invalid_request"),
        (CSV, {"encoding": "hex"}, "invalid_request"),
        (CSV, {"encoding": "a\0"}, "invalid_request"),
        (CSV, {"prune": True}, "invalid_request"),
    ],
)
def test_bad_uploads_get_a_clear_error(client, content, parameters, code):
    error = upload(client, content, **parameters).json()["error"]
    assert (error["code"], "--" in error["message"]) == (code, False)
    *_, last = upload(client, content, progress=True, **parameters).iter_lines()
    assert json.loads(last)["error"] == error


def test_a_small_file_that_unpacks_past_the_limit_is_refused(client):
    packed = gzip.compress(bytes(limits.REQUEST_BYTES)) * 17
    assert upload(client, packed).json()["error"]["code"] == "too_large"
