#!/usr/bin/env python3
"""Bulk ingest: the same as `snip ingest`, with the same arguments."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

if __name__ == "__main__":
    arguments = ["ingest", *sys.argv[1:]]
    if find_spec("app") and find_spec("psycopg"):
        os.execv(sys.executable, [sys.executable, "-m", "app", *arguments])
    # Outside Snip's environment, scripts/snip sets one up.
    launcher = str(Path(__file__).resolve().with_name("snip"))
    os.execv(launcher, [launcher, *arguments])
