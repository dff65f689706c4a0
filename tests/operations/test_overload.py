import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import pytest

from app import limits
from app.owners.owner import lock_owners
from tests.operations.service import waiting_for_locks
from tests.support.client import error_of, find, found, put
from tests.support.server import bearer
from tests.support.threads import eventually

JSON = {"Content-Type": "application/json"}


@contextmanager
def locked(snip, owner_id):
    """As a long write of the owner's does."""
    with snip.database.transaction() as conn:
        lock_owners(conn, [owner_id], create=True)
        yield


def test_a_keys_rate_limit_holds_across_workers_and_binds_its_tokens(service, new_owner):
    owner = new_owner()
    key = service.key(owner, rate_limit=0.01)
    with service.server.client(key) as client:
        token = client.post("/v1/tokens", json={}).json()["token"]
    for secret in [key, token] * 6:
        with service.server.client(secret) as client:
            response = find(client, "shoes")
        assert error_of(response) == (429, "rate_limited")
        assert 40 < int(response.headers["retry-after"]) <= 100
    with service.client(owner) as client:
        assert find(client, "shoes").status_code == 200


def test_the_default_rate_limit_yields_to_a_keys_own(start):
    service = start(SNIP_RATE_LIMIT="0.01")
    with service.client(1) as plain, service.client(1, rate_limit=1000) as generous:
        assert [find(plain, "a").status_code for _ in range(2)] == [200, 429]
        assert [find(generous, "a").status_code for _ in range(2)] == [200, 200]


@pytest.mark.parametrize("by_service_key", [False, True])
def test_one_owners_stuck_writes_leave_room_for_everyone_else(start, by_service_key):
    service = start(SNIP_POOL_SIZE="6", SNIP_MAX_WAITING="4", SNIP_STATEMENT_TIMEOUT="60")
    keys = [service.key(None)] * 2 if by_service_key else [service.key(1), service.key(2)]
    with (
        service.server.client(keys[0]) as stuck,
        service.server.client(keys[1]) as other,
        ThreadPoolExecutor(20) as pool,
    ):
        with locked(service.snip, 1):
            writes = [pool.submit(put, stuck, f"c{n}", "Stuck", owner_id=1) for n in range(20)]
            answered = as_completed(writes)
            for shed in (next(answered).result() for _ in range(15)):
                assert error_of(shed) == (503, "overloaded")
                assert shed.headers["retry-after"] == "1"
            assert put(other, "a", "Red shoes", owner_id=2).status_code == 200
            assert found(other, "shoes", owner_id=2) == ["a"]
            assert found(stuck, "shoes", owner_id=1) == []
        assert sum(write.result().status_code == 200 for write in writes) == 5


def test_statements_and_waits_for_locks_have_a_time_limit(start):
    service = start(SNIP_STATEMENT_TIMEOUT="0.5")
    batch = {"links": [{"url": "https://a.example"}, {"url": "https://b.example"}]}
    with service.client(1) as client:
        eventually(lambda: put(client, "a", "Red shoes").status_code == 200)
        with locked(service.snip, 1):
            assert error_of(put(client, "b", "Blue shoes")) == (503, "overloaded")
            assert error_of(client.post("/v1/links", json=batch)) == (503, "overloaded")
        with service.snip.database.transaction() as conn:
            conn.execute("LOCK TABLE postings")
            assert error_of(find(client, "shoes")) == (503, "overloaded")
        assert found(client, "shoes") == ["a"]


@pytest.mark.parametrize("path", ["/v1/links", "/v1/imports", "/v1/search"])
def test_a_body_past_its_limit_is_refused(service, new_owner, path):
    key = service.key(new_owner())
    with closing(http.client.HTTPConnection(service.server.url.removeprefix("http://"))) as raw:
        declared = {"Content-Length": limits.REQUEST_BYTES + 1}
        raw.request("POST", path, headers=bearer(key) | JSON | declared)  # and no byte of it
        assert raw.getresponse().status == 413
    with service.server.client(key) as client:
        chunks = (b" " * 2**20 for _ in range(17))
        assert error_of(client.post(path, content=chunks, headers=JSON)) == (413, "too_large")


@pytest.mark.parametrize("path", ["/v1/links", "/v1/search", "/v1/tokens"])
@pytest.mark.parametrize(
    "body", [b"[" * 50_000, b'{"q":' * 9_000, b'{"q":"\xff"}', b'{"q":' + b"9" * 9_000 + b"}", b""]
)
def test_a_body_that_is_no_json_is_refused(service, new_owner, path, body):
    with service.client(new_owner()) as client:
        assert error_of(client.post(path, content=body, headers=JSON)) == (422, "invalid_request")


@pytest.mark.parametrize(
    "request_start",
    [
        b"GET /v1/search?q=" + b"a" * 70_000 + b" HTTP/1.1\r\n\r\n",
        b"GET /healthz HTTP/1.1\r\nEndless: ".ljust(2**20 + 1, b"a"),
        b"not HTTP\r\n\r\n",
    ],
    ids=["long address", "endless header", "no HTTP"],
)
def test_what_the_parser_refuses_gets_an_error_of_the_usual_shape(service, request_start):
    with socket.create_connection(("127.0.0.1", urlsplit(service.server.url).port), 30) as raw:
        raw.sendall(request_start)
        response = http.client.HTTPResponse(raw)
        response.begin()
        assert (response.status, json.load(response)["error"]["code"]) == (400, "invalid_request")


@pytest.mark.parametrize("workers", ["1", "2"])
def test_sigterm_lets_requests_finish(start, workers):
    service = start("--workers", workers)
    process = service.server.process

    def refuses_connections():
        with closing(http.client.HTTPConnection(service.server.url[7:], timeout=0.5)) as raw:
            try:
                raw.request("GET", "/healthz")
                raw.getresponse()
            except OSError:
                return True
        return False

    with service.client(1) as client, ThreadPoolExecutor(1) as pool:
        with locked(service.snip, 1):
            write = pool.submit(put, client, "a", "Written while draining")
            eventually(lambda: waiting_for_locks(service.snip))
            process.terminate()
            eventually(refuses_connections)
        assert write.result().status_code == 200
    assert process.wait(60) == 0
    assert service.logged(write.result())
    assert not [line for line in service.lines() if line["level"] == "error"]
