"""The real commands, on an embedded database of their own."""

import os
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from app.context import open_snip
from app.database.embedded.server import EmbeddedServer
from app.owners.keys import list_keys
from app.owners.owner import DEMO_OWNER, PERSONAL_OWNER
from app.settings import Settings
from tests.support.server import SNIP, Server


@pytest.fixture(scope="module")
def home():
    with tempfile.TemporaryDirectory(prefix="snip-test-") as folder:
        yield Path(folder)
        EmbeddedServer(Path(folder), Settings().cache).stop()


def start(home, *arguments, **environment):
    # Using this URL would fail, in the command or in its server.
    settings = {"SNIP_HOME": str(home), "SNIP_DATABASE_URL": "not a database"}
    return subprocess.Popen(
        [*SNIP, *map(str, arguments)],
        env=os.environ | settings | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def run(home, *arguments):
    with start(home, *arguments) as process:
        output = process.communicate()[0]
    return process.returncode, output


@contextmanager
def serving(home, *arguments, **environment):
    """Gives what was printed, its address last, and a client with the key from that address."""
    with start(home, *arguments, **environment) as process:
        try:
            lines = []
            while "#key=" not in (line := process.stdout.readline()):
                assert line, "".join(lines)
                lines.append(line)
            url, key = line.strip().split("/#key=")
            with Server(url, process).client(key) as client:
                yield "".join([*lines, line]), client
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate(timeout=60)
    assert process.returncode == 0


def test_the_demo_shows_what_it_claims_and_can_be_repeated(home):
    with serving(home, "demo", "--no-browser", "--port", 0) as (printed, client):
        assert client.get("/v1/access").json() == {"owner_id": DEMO_OWNER, "may_write": True}
        client.patch("/v1/links/junior-run?domain=strd.example", json={"title": "Changed"})
    intro, meaning, code, typo, nonsense = printed.split("\n> ")
    assert "made-up" in intro
    assert "Children's running shoes" in meaning.splitlines()[1]
    assert code.splitlines()[1].startswith("strd.example/SPR-2026-DE\t")
    assert "Showing results for: newsletter cookies" in typo
    assert "Nothing relevant" in nonsense

    status, again = run(home, "demo", "--no-serve")
    assert (status, "#key=" in again) == (0, False)
    assert "Children's running shoes" in again


def test_open_keeps_ones_links_and_one_live_key(home, tmp_path):
    file = tmp_path / "links.csv"
    file.write_text("url,title\nhttps://a.example/,Alpha\n")
    with serving(home, "open", file, "--no-browser", "--port", 0) as (_, client):
        assert client.get("/v1/search?q=alpha").json()["hits"][0]["title"] == "Alpha"

    browser = tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > "{tmp_path}/opened"\n')
    browser.chmod(0o700)
    with socket.socket() as squatter:
        with suppress(OSError):  # taken already is just as good
            squatter.bind(("127.0.0.1", 8000))
            squatter.listen()
        with serving(home, "open", BROWSER=str(browser)) as (printed, client):
            assert [link["title"] for link in client.get("/v1/links").json()["links"]] == ["Alpha"]
    assert printed.endswith((tmp_path / "opened").read_text())
    with open_snip(Settings(home=home)) as snip:
        keys = list_keys(snip.database, PERSONAL_OWNER)
    assert [key.revoked_at is None for key in keys] == [False, True]


def test_open_says_what_is_wrong(home, tmp_path):
    status, output = run(home, "open", tmp_path / "missing.csv")
    assert (status, "missing.csv: cannot be read" in output) == (1, True)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, output = run(home, "open", "--port", taken.getsockname()[1])
    assert (status, "Cannot listen" in output) == (1, True)
