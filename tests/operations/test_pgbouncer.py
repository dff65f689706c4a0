"""Behind a pooler in transaction mode, with fewer connections than the service has."""

import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from app.database import schema
from app.indexes.upkeep import choose_index
from app.operations.doctor import diagnose
from tests.operations.relay import Relay
from tests.operations.service import started
from tests.support.client import find, found, put
from tests.support.server import free_port
from tests.support.threads import eventually

SETTINGS = "search_path", "statement_timeout", "lock_timeout", "enable_seqscan", "enable_sort"


@pytest.fixture
def pooled_url(require_program, empty_database):
    program, port = require_program("pgbouncer"), free_port()
    url = f"postgresql://any@127.0.0.1:{port}/pooled"

    def answers():
        with suppress(psycopg.OperationalError), psycopg.connect(url):
            return True

    # It refuses to run as root, and only the relay can reach the embedded server's socket.
    with closing(Relay(empty_database())) as relay, tempfile.TemporaryDirectory() as folder:
        upstream = " ".join(
            f"{name}={value}" for name, value in conninfo_to_dict(relay.url).items()
        )
        Path(folder).chmod(0o755)
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\npooled = {upstream}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            "default_pool_size = 3\nserver_round_robin = 1\n"
        )
        user = "nobody" if os.geteuid() == 0 else None
        with subprocess.Popen([program, "-q", f"{folder}/pgbouncer.ini"], user=user) as pooler:
            try:
                eventually(answers)
                yield url
            finally:
                pooler.kill()


def session_settings(url):
    with psycopg.connect(url, autocommit=True) as conn:
        names = [*SETTINGS, "maintenance_work_mem"] * 3
        return {(name, *conn.execute(f"SHOW {name}").fetchone()) for name in names}


def test_everything_works_and_no_setting_leaks(pooled_url, tmp_path):
    untouched = session_settings(pooled_url)
    schema.upgrade(pooled_url)

    def owner_at_work(owner):
        with service.client(owner) as client:
            for number in range(8):
                assert put(client, f"c{number}", f"Shoes o{owner}n{number}").status_code == 200
                assert found(client, f"o{owner}n{number}")[0] == f"c{number}"
            client.post("/v1/imports", content="url,title\na.example,Hat\n").raise_for_status()
            client.delete("/v1/links/c0").raise_for_status()

    with started(pooled_url, tmp_path) as service, ThreadPoolExecutor(6) as pool:
        list(pool.map(owner_at_work, range(1, 7)))
        choose_index(service.snip, 1, "hnsw-bits")
        with service.client(None) as back_end:
            assert len(find(back_end, "shoes", owner_id=1).json()["hits"]) == 7
            assert back_end.delete("/v1/owners/2").json() == {"deleted": 8}
        assert diagnose(service.snip.settings).ok
        assert not [line for line in service.lines() if line["level"] != "info"]
    assert session_settings(pooled_url) == untouched
