"""docs/api.md against the real server: each example runs, and gives the answer shown after it."""

import json
import os
import re
import subprocess
import sys
from doctest import ELLIPSIS, OutputChecker
from pathlib import Path

import httpx
import pytest

from app.errors import CATALOGUE
from tests.support.server import running_server

MANUAL = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
BLOCKS = re.findall(r"^```(\w+)\n(.*?)^```$", MANUAL, re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def database_url(new_database):
    return new_database()


@pytest.fixture(scope="module")
def server(database_url):
    with running_server(database_url, SNIP_CORS_ORIGINS="https://app.example") as server:
        yield server


def shortened(answer, shown):
    """The answer without the fields that the manual leaves out."""
    if isinstance(shown, dict) and isinstance(answer, dict):
        return {name: shortened(answer[name], shown[name]) for name in shown if name in answer}
    if isinstance(shown, list) and len(answer) == len(shown):
        return list(map(shortened, answer, shown))
    return answer


def test_every_example_gives_the_answer_shown(server, database_url, require_program, tmp_path):
    require_program("curl")
    environment = os.environ | {"SNIP_DATABASE_URL": database_url, "NO_PROXY": "127.0.0.1"}

    def run(language, code):
        program = {"sh": ["bash", "-euo", "pipefail"], "python": [sys.executable]}[language]
        done = subprocess.run(
            [*program, "-c", code],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    (_, set_up), *examples = BLOCKS
    snip = f'snip() {{ "{sys.executable}" -m app "$@"; }}\n'
    exported = run("sh", snip + set_up.replace("http://127.0.0.1:8000", server.url) + "env -0")
    environment = dict(pair.split("=", 1) for pair in exported.split("\0") if pair)

    assert examples
    for example, (form, shown) in zip(examples[::2], examples[1::2], strict=True):
        output = run(*example)
        if form == "json":
            assert shortened(json.loads(output), json.loads(shown)) == json.loads(shown), output
        else:
            assert OutputChecker().check_output(shown, output, ELLIPSIS), output


def test_every_route_and_error_is_listed(server):
    paths = httpx.get(f"{server.url}/openapi.json", trust_env=False).json()["paths"]
    routes = {f"{method.upper()} {path}" for path in paths for method in paths[path]}
    assert set(re.findall(r"`((?:GET|POST|PUT|PATCH|DELETE) /\S*)`", MANUAL)) == routes
    listed = re.findall(r"^\| (\d{3}) \| `(\w+)`", MANUAL, re.MULTILINE)
    assert {code: int(status) for status, code in listed} == {
        code: kind.status for code, kind in CATALOGUE.items()
    }
