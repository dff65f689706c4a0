import re
import shutil

import pytest

from app.vectors.models import active_encoder
from tests.support.client import error_of, find, found, put
from tests.support.postgres import with_role
from tests.support.server import SNIP
from tests.support.threads import eventually

PRIVATE = "quokkaberry"


def test_a_request_has_one_id_in_its_answer_and_its_log_line(service, new_owner):
    owner = new_owner()
    with service.client(owner) as client:
        line = service.logged(client.get("/v1/links/x", headers={"X-Request-Id": "trace-1"}))
        odd = client.get("/nowhere", headers={"X-Request-Id": 'a "b"'})
    wanted = {"request_id": "trace-1", "status": 404, "error": "not_found", "owner_id": owner}
    assert wanted.items() <= line.items()
    assert line["route"].startswith("/v1/links/{code")
    assert re.fullmatch("[0-9a-f]{24}", odd.headers["x-request-id"])


def test_the_log_holds_nothing_private_even_of_a_failure(start, cluster_nodes):
    service = start(SNIP_LOG_LEVEL="debug")
    key = service.key(1)
    with service.server.client(key) as client:
        token = client.post("/v1/tokens", json={}).json()["token"]
        put(client, PRIVATE, PRIVATE)
        assert found(client, PRIVATE) == [PRIVATE]
        client.get(
            f"/v1/search?{PRIVATE}=1&q={PRIVATE}", headers={"Authorization": f"Bearer {token}"}
        )
        client.get(f"/{PRIVATE}/{key}", headers={"X-Request-Id": key})
        with service.snip.database.transaction() as conn:  # whose error quotes the title
            conn.execute("ALTER TABLE links ADD CHECK (title::integer > 0) NOT VALID")
        failed = put(client, "x", PRIVATE)
    assert error_of(failed) == (500, "internal_error")
    service.logged(failed)
    [fault] = [line for line in service.lines() if "exception" in line]
    assert fault["request_id"] == failed.headers["x-request-id"]
    assert fault["exception"][0]["sqlstate"] == ("XX000" if cluster_nodes else "22P02")
    for private in PRIVATE, key[-40:], token[-20:]:
        assert private not in service.log.read_text() + failed.text


def test_queries_are_logged_on_request_but_never_the_password(start, database_url, snip):
    with snip.database.session() as conn:
        role = f"logs_{conn.info.dbname}"
        conn.execute(f"CREATE ROLE {role} LOGIN SUPERUSER PASSWORD '{PRIVATE}'")
        service = start(through=with_role(database_url, role, PRIVATE), SNIP_LOG_QUERIES="1")
        with service.client(1) as client:
            assert service.logged(find(client, "red shoes"))["query"] == "red shoes"
            conn.execute(f"ALTER ROLE {role} NOLOGIN")
            conn.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE usename = %s",
                [role],
            )
            refused = find(client, "red shoes")
        conn.execute(f"DROP ROLE {role}")
    assert role in service.logged(refused)["cause"]
    assert role not in refused.text
    assert PRIVATE not in service.log.read_text()


def test_metrics_add_up_over_workers(service, new_owner):
    key = service.key(new_owner())
    series = [
        ("snip_requests_total", {"route": "/v1/search", "method": "GET", "status": "200"}),
        ("snip_request_seconds_count", {"route": "/v1/search", "method": "GET"}),
        ("snip_search_plans_total", {"plan": "exact"}),
        *(("snip_search_step_seconds_count", {"step": s}) for s in ("keyword", "encode", "vector")),
    ]
    with service.server.client(key) as client:
        put(client, "a", "Red shoes")
    before = [service.metric(name, **labels) for name, labels in series]
    for _ in range(12):
        with service.server.client(key) as client:
            last = find(client, "shoes")
    service.logged(last)
    assert [service.metric(name, **labels) - 12 for name, labels in series] == before


def test_the_backlog_is_a_metric(start):
    service = start(SNIP_BACKGROUND_WORK="0")
    with service.client(1) as client:
        links = [{"url": f"https://example.com/{n}", "title": "Later"} for n in range(3)]
        assert client.post("/v1/links?wait=false", json={"links": links}).status_code == 202
    eventually(lambda: service.metric("snip_backlog_links", model="active") == 3)
    assert service.metric("snip_database_up") == 1


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
def test_the_service_contacts_nothing_but_its_database(start, snip, tmp_path):
    trace = tmp_path / "trace"
    calls = "trace=connect,sendto,sendmsg,sendmmsg"
    tracing = "strace", "-D", "-f", "--seccomp-bpf", "-s0", "-e", calls, "-o", trace
    active_encoder(snip)  # only a first use may fetch the model
    service = start(snip=(*tracing, *SNIP))
    with service.client(1) as client:
        put(client, "a", "Red shoes", notes="They are red. " * 200)
        assert found(client, "red shoes") == ["a"]
        client.post("/v1/imports", content="url\nhttps://example.com/x\n").raise_for_status()
        for path in "/", "/docs", "/metrics", "/readyz":
            client.get(path).raise_for_status()
    service.server.process.terminate()
    service.server.process.wait()
    with snip.database.session() as conn:
        port = conn.info.port
    addresses = set(re.findall(r"\{sa_family=AF_(?:INET|UNIX)[^}]*", trace.read_text()))
    database = {a for a in addresses if f"({port})" in a or f"PGSQL.{port}" in a}
    assert database
    assert {address for address in addresses - database if "nscd" not in address} == set()
