"""The runs that are too long for CI, each on a new embedded database.

python -m tests.operations.long_runs kills [--count 50]
python -m tests.operations.long_runs schema [--count 550]    # examples for each operation
"""

import argparse
import random
import tempfile
from pathlib import Path

from app.database.embedded.server import EmbeddedServer
from app.database.location import database_url
from app.settings import Settings
from tests.operations.kills import survive_kills
from tests.operations.schema_fuzzing import fuzz_schema
from tests.operations.service import started


def kills(home, count, seed):
    landed, acknowledged = survive_kills(home, count or 50, seed, print)
    print(f"Kills: {landed}. None of {acknowledged} acknowledged requests was lost.")


def schema(home, count, seed):
    settings = Settings(home=home, database_url=None)
    try:
        with started(database_url(settings), home) as service:
            statuses = fuzz_schema(service, home, count or 550, seed)
    finally:
        EmbeddedServer(home, settings.cache).stop()
    print(f"{statuses.total()} requests, by status: {dict(sorted(statuses.items()))}")
    assert max(statuses) < 500


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("run", choices=["kills", "schema"])
    parser.add_argument("--count", type=int)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="snip-long-run-"))
    print(f"Seed {options.seed}. The database and the log are in {folder}.")
    {"kills": kills, "schema": schema}[options.run](folder, options.count, options.seed)
