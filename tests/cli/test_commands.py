import json
import os
import pty
import subprocess
import sys
from functools import partial

import pytest

from app.owners import keys
from tests.support.command import run_command
from tests.support.links import link, store
from tests.support.server import SNIP
from tests.support.vectors import sql


@pytest.fixture
def run(database_url):
    return partial(run_command, database_url)


@pytest.fixture
def shoes(snip):
    title = "Running [red]shoes\x1b[2J\tnow"
    store(snip, 1, [link("k", title, tags=["a"]), link("t", "Tax filing")])


def test_help_loads_none_of_the_heavy_libraries():
    script = """import sys; from app.cli.main import main
main(['--help'], standalone_mode=False); print(*sys.modules)"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "ingest" in loaded
    assert not {"numpy", "pydantic", "psycopg", "fastapi"} & set(loaded)


def test_search_gives_the_http_answer_or_plain_lines(run, shoes):
    answer = json.loads(run("search", "sneakers", "--owner", "1", "--tags", "a", "--json").stdout)
    assert ([hit["code"] for hit in answer["hits"]], answer["has_more"]) == (["k"], False)
    piped = run("search", "running", "shoes", "--owner", "1").stdout
    assert piped == "k\tRunning [red]shoes [2J now\thttps://example.com/\n"
    nothing = run("search", "xqzvtkw", "--owner", "1")
    assert (nothing.exit_code, nothing.stdout) == (0, "")
    assert "Nothing relevant" in nothing.stderr


@pytest.mark.parametrize("no_color", ["", "1"])
def test_search_highlights_in_a_terminal_unless_told_not_to(settings, shoes, no_color):
    screen, terminal = pty.openpty()
    environment = {
        "SNIP_DATABASE_URL": settings.database_url,
        "NO_COLOR": no_color,
        "TERM": "xterm",
    }
    command = [*SNIP, "search", "running", "--owner", "1", "--mode", "keyword"]
    subprocess.run(command, stdout=terminal, env=os.environ | environment, check=True)
    shown = os.read(screen, 65_536).decode()
    os.close(screen)
    os.close(terminal)
    assert "[red]shoes [2J now" in shown
    assert ("\x1b" in shown) == ("mRunning\x1b" in shown) == (not no_color)


@pytest.mark.parametrize(
    "arguments",
    [
        ["search", "x"],
        ["search", "x", "--owner", "0"],
        ["search", "x", "--owner", "1", "--limit", "101"],
        ["search", " ", "--owner", "1"],
        ["keys", "create"],
        ["owners", "set", "1", "--language", "elvish"],
        ["owners", "delete", "", "--yes"],
        ["nope"],
    ],
)
def test_wrong_usage_exits_with_2(run, arguments):
    assert run(*arguments).exit_code == 2


def test_an_argument_in_another_encoding_is_refused(run):
    refused = run("keys", "create", "--service", "--label", os.fsdecode(b"caf\xe9"))
    assert (refused.exit_code, refused.stderr) == (1, "Error: Some text is not valid utf-8.\n")


def test_a_key_is_shown_once_stored_hashed_and_can_be_revoked(run, snip):
    key = run("keys", "create", "--owner", "5", "--scope", "search").stdout.removesuffix("\n")
    [listed] = json.loads(run("keys", "list", "--json").stdout)
    assert (listed["owner_id"], listed["scope"]) == (5, "search")
    [(row,)] = sql(snip, "SELECT k::text FROM snip.api_keys k")
    assert key[-32:] not in row
    assert keys.live_key(snip.database, listed["id"])
    assert run("keys", "revoke", key).exit_code == 0
    assert not keys.live_key(snip.database, listed["id"])
    assert run("keys", "revoke", "unknown").exit_code == 1


def test_deleting_an_owner_gives_the_count_and_needs_yes(run, shoes):
    assert run("owners", "set", "1", "--name", "acme").exit_code == 0
    refused = run("owners", "delete", "acme")
    assert (refused.exit_code, "2 stored link" in refused.stderr) == (1, True)
    assert json.loads(run("owners", "list", "--json").stdout)[0]["links"] == 2
    assert run("owners", "delete", "--owner", "acme", "--yes").exit_code == 0
    assert json.loads(run("owners", "list", "--json").stdout) == []
