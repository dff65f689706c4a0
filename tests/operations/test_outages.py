import os
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from urllib.parse import urlsplit

from app.context import open_snip
from app.database.embedded.server import EmbeddedServer
from app.errors import SnipError
from app.operations import model_loading
from app.owners.keys import create_key
from app.settings import Settings
from tests.operations.relay import Relay
from tests.operations.service import SMALL_MODEL
from tests.support.client import error_of, find, found, put
from tests.support.links import ask, link, store
from tests.support.server import running_server
from tests.support.threads import eventually

AWAY = 503, "database_unavailable"


def test_a_database_that_is_away_gives_503_and_then_serves_again(start, database_url):
    with closing(Relay(database_url)) as relay:
        # No statement would time out within this test, so the service itself must notice.
        service = start(through=relay.url, SNIP_STATEMENT_TIMEOUT="600")
        with service.client(1) as client, ThreadPoolExecutor(30) as pool:
            put(client, "a", "Red shoes")
            for fault in relay.cut, relay.freeze:
                fault()
                searches = [pool.submit(find, client, "shoes") for _ in range(25)]
                writes = [pool.submit(put, client, "b", "Lost hat") for _ in range(4)]
                assert client.get("/healthz").status_code == 200
                for response in (future.result() for future in [*searches, *writes]):
                    assert error_of(response) == AWAY
                    assert response.headers["retry-after"]
                assert error_of(client.get("/readyz")) == AWAY
                eventually(lambda: service.metric("snip_database_up") == 0)
                relay.mend()
                eventually(lambda: client.get("/readyz").status_code == 200)
                assert found(client, "shoes") == ["a"]
            assert put(client, "b", "Blue shoes").status_code == 200


def test_the_embedded_server_is_restarted_after_a_crash_but_not_after_a_stop(tmp_path):
    settings = Settings(home=tmp_path)
    postgres = EmbeddedServer(settings.home, settings.cache)
    try:
        with open_snip(settings) as snip:
            key = create_key(snip.database, 1)
        with (
            running_server("", SNIP_HOME=str(tmp_path), SNIP_MODEL=SMALL_MODEL) as server,
            server.client(key) as client,
        ):
            put(client, "a", "Red shoes").raise_for_status()
            os.kill(int((postgres.data / "postmaster.pid").read_text().split()[0]), signal.SIGKILL)
            eventually(lambda: not postgres.is_ready())
            eventually(lambda: postgres.is_ready() and find(client, "shoes").status_code == 200, 90)
            assert found(client, "shoes") == ["a"]

            postgres.stop()
            for _ in range(6):
                assert error_of(find(client, "shoes")) == AWAY
                time.sleep(0.5)
            postgres.start()
            eventually(lambda: find(client, "shoes").status_code == 200)
    finally:
        postgres.stop()


def test_without_its_model_the_service_searches_by_words(start, tmp_path):
    service = start(SNIP_MODEL=str(tmp_path / "no-such-model"))
    with service.client(1) as client:
        assert put(client, "a", "Red shoes").status_code == 202
        for mode in "hybrid", "vector":
            answer = find(client, "shoes", mode=mode).json()
            assert ([hit["code"] for hit in answer["hits"]], answer["degraded"]) == (["a"], True)
        assert client.get("/readyz").json() == {"status": "degraded"}
    eventually(lambda: service.metric("snip_search_degraded_total") == 2)


def test_requests_do_not_retry_a_failed_load_but_the_service_does(snip, monkeypatch):
    attempts, real = [], model_loading.load_encoder

    def failing_once(*arguments):
        attempts.append(arguments)
        if len(attempts) == 1:
            raise SnipError("model_unavailable", "The disk is away.")
        return real(*arguments)

    store(snip, 1, [link("a", "Red shoes")])
    monkeypatch.setattr(model_loading, "load_encoder", failing_once)
    snip.load_encoder, snip.last_encoder = model_loading.ModelLoader(), None
    assert all(ask(snip, 1, "shoes").degraded for _ in range(5))
    assert len(attempts) == 1
    eventually(lambda: not ask(snip, 1, "shoes").degraded)


def test_the_workers_of_a_killed_server_end(start):
    server = start("--workers", "2").server
    server.process.kill()

    def port_is_free():
        with suppress(OSError), socket.create_server(("127.0.0.1", urlsplit(server.url).port)):
            return True

    eventually(port_is_free, 60)
