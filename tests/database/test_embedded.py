import os
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from app.database.embedded import account, programs
from app.database.embedded.configuration import configuration
from app.database.embedded.server import EmbeddedServer
from app.database.location import database_url
from app.errors import SnipError
from app.settings import Settings
from tests.database.rows import add_links, sql


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """Settings for a home that is private, too long for a socket, and awkwardly named."""
    private = tmp_path_factory.mktemp("private")
    settings = Settings(home=private / ("it's a long, 100% Größe & more " * 4) / "home")
    yield settings
    server_of(settings).stop()
    assert private.stat().st_mode & 0o077 == 0


def server_of(settings):
    return EmbeddedServer(settings.home, settings.cache)


def postmaster(settings):
    return int((server_of(settings).data / "postmaster.pid").read_text().split()[0])


def test_commands_at_once_share_one_new_server(own, command):
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: command("db", "url", home=own.home), range(3)))
    assert [run.returncode for run in runs] == [0, 0, 0], runs
    [url] = {run.stdout.strip() for run in runs}
    assert sql(url, "SELECT count(*) FROM snip.owners") == [(0,)]


def test_start_and_stop_are_safe_to_repeat(own, command):
    url = database_url(own)
    for _ in range(2):
        assert command("db", "stop", home=own.home).returncode == 0
        with pytest.raises(SnipError):
            sql(url, "SELECT 1")
    assert command("db", "start", home=own.home).returncode == 0
    first = postmaster(own)
    assert command("db", "start", home=own.home).returncode == 0
    assert postmaster(own) == first


def test_stop_creates_nothing(tmp_path, command):
    assert command("db", "stop", home=tmp_path / "unused").returncode == 0
    assert not (tmp_path / "unused").exists()


def test_writes_survive_kill_9_even_if_the_pid_is_reused(own):
    add_links(database_url(own), 5)
    killed = postmaster(own)
    os.kill(killed, signal.SIGKILL)
    while server_of(own).is_ready():
        pass
    pid_file = server_of(own).data / "postmaster.pid"
    pid_file.write_text(pid_file.read_text().replace(str(killed), "1", 1))
    assert sql(database_url(own), "SELECT count(*) FROM snip.links") == [(5,)]


def test_a_data_directory_keeps_its_major_version_and_starts_offline(own, monkeypatch):
    version = sql(database_url(own), "SHOW server_version")
    server_of(own).stop()
    monkeypatch.setattr(programs.programs, "__defaults__", (programs.MAJOR + 1,))
    monkeypatch.setattr(programs, "_install", lambda *_: pytest.fail("it downloaded"))
    assert sql(database_url(own), "SHOW server_version") == version


def test_a_running_server_is_found_without_heavy_imports(own):
    database_url(own)
    code = (
        "import sys; from app.database.location import *; database_url(Settings());"
        "print({'alembic', 'sqlalchemy', 'rattler'} & set(sys.modules))"
    )
    env = {**os.environ, "SNIP_HOME": str(own.home)}
    assert subprocess.check_output([sys.executable, "-c", code], env=env) == b"set()\n"


def test_it_is_durable_has_no_port_and_logs_no_text(own):
    url = database_url(own)
    assert sql(url, "SHOW listen_addresses") == [("",)]
    assert sql(url, "SHOW fsync") == sql(url, "SHOW synchronous_commit") == [("on",)]
    with pytest.raises(psycopg.DataError):
        sql(url, "SELECT 'private words'::int")
    log = server_of(own).log.read_text()
    assert "ready to accept connections" in log
    assert "private words" not in log


@pytest.mark.skipif(not account.is_root(), reason="only root can act as another user")
def test_another_user_cannot_connect_though_the_home_is_open():
    with tempfile.TemporaryDirectory() as home:
        Path(home).chmod(0o755)
        settings = Settings(home=home)
        try:
            psql = [programs.programs(settings.cache) / "psql", database_url(settings), "-c", ""]
            assert subprocess.run(psql, check=False).returncode == 0
            other = subprocess.run(psql, user=account.NOBODY, capture_output=True, check=False)
            assert b"Permission denied" in other.stderr
        finally:
            server_of(settings).stop()


def test_a_broken_download_is_not_kept(tmp_path, monkeypatch):
    async def broken(prefix, *_):
        (prefix / "half").touch()
        raise ConnectionError("cut off")

    async def whole(prefix, *_):
        (prefix / "bin").mkdir()

    monkeypatch.setattr(programs, "SYSTEM_CACHE", tmp_path / "system")
    monkeypatch.setattr(programs, "_download", broken)
    with pytest.raises(SnipError, match=r"cut off.*run the command again"):
        programs.programs(tmp_path)
    monkeypatch.setattr(programs, "_download", whole)
    folder = programs.programs(tmp_path)
    assert folder.is_dir()
    assert not (folder.parent / "half").exists()


def test_other_platforms_are_pointed_elsewhere(tmp_path, monkeypatch):
    settings = Settings(home=tmp_path)
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(SnipError, match=r"docker compose up.*SNIP_DATABASE_URL"):
        database_url(settings)


def test_memory_settings_follow_the_machine():
    assert "shared_buffers = '128MB'" in configuration(2**29)
    assert "shared_buffers = '2048MB'" in configuration(2**34)
