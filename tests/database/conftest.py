import os
import subprocess

import pytest

from tests.support.server import SNIP


@pytest.fixture
def command(tmp_path):
    """Runs the command in a process of its own. Keyword arguments are settings."""

    def run(*arguments, **settings):
        settings = {"home": tmp_path / "home", **settings}
        env = {f"SNIP_{name.upper()}": str(value) for name, value in settings.items()}
        finished = subprocess.run(
            [*SNIP, *arguments],
            env={**os.environ, **env},
            capture_output=True,
            text=True,
            check=False,
        )
        assert "Traceback" not in finished.stderr, finished.stderr
        return finished

    return run
