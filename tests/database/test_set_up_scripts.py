"""The shell side of the set-up, with a stand-in for the slow installer."""

import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[2]
INSTALLER = """
import pathlib, sys
environment, stamp, extra = pathlib.Path(sys.argv[1]), *sys.argv[2:]
print("installing")
(environment / "bin").mkdir(parents=True, exist_ok=True)
for name in ("python", "snip"):
    (environment / "bin" / name).write_text('#!/bin/sh\\nprintf "%s|" "$PWD" "$@"; exit 3')
    (environment / "bin" / name).chmod(0o755)
(environment / f"ready-{stamp}-{extra}").touch()
"""


@pytest.fixture
def checkout(tmp_path):
    root = tmp_path / "a checkout"
    shutil.copytree(ROOT / "scripts", root / "scripts")
    (root / "scripts" / "set_up.py").write_text(INSTALLER)
    for name in ("pyproject.toml", "requirements.lock"):
        shutil.copy(ROOT / name, root)
    return root


def test_it_sets_up_once_for_each_lock_and_then_becomes_snip(checkout, tmp_path):
    (tmp_path / "link").symlink_to(checkout / "scripts" / "snip")

    def progress():
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        run = subprocess.run(
            ["./link", "a b", "*"], cwd=tmp_path, env=env, capture_output=True, check=False
        )
        assert (run.returncode, run.stdout.decode()) == (3, f"{tmp_path}|a b|*|")
        return run.stderr

    assert [progress(), progress()] == [b"installing\n", b""]
    (checkout / "requirements.lock").write_text("click==9\n")
    assert [progress(), progress()] == [b"installing\n", b""]


def test_the_lock_meets_every_requirement_with_no_address_and_no_cuda():
    lock = (ROOT / "requirements.lock").read_text()
    assert not re.search(r"://|nvidia|cuda", lock)
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", lock, re.MULTILINE))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for requirement in map(Requirement, group):
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier
