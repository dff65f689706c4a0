"""Schemathesis over the OpenAPI schema, against a running service."""

import subprocess
import sys
from collections import Counter

from app.upkeep.owners import OwnerChange, change_owner
from tests.support.links import link, store

CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)


def fuzz_schema(service, folder, examples, seed, phases="examples,coverage,fuzzing"):
    """Returns how many answers had each status, by the service's own log."""
    owner = 1
    store(service.snip, owner, [link(code, "Children's shoes") for code in ("0", "kids-26")])
    change_owner(service.snip, owner, OwnerChange(name="acme"))
    # An owner's key gets past the check of the owner, and a service key into the owner routes.
    for key, routes in (service.key(owner), "exclude"), (service.key(None), "include"):
        command = [
            *(
                sys.executable,
                "-m",
                "schemathesis.cli",
                "run",
                f"{service.server.url}/openapi.json",
            ),
            f"--header=Authorization: Bearer {key}",
            f"--{routes}-path-regex=^/v1/owners",
            f"--checks={CHECKS}",
            f"--max-examples={examples}",
            f"--phases={phases}",
            f"--seed={seed}",
            "--generation-database=none",
            "--suppress-health-check=all",
            "--request-timeout=120",
            "--continue-on-failure",
        ]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
    with service.server.client() as client:
        service.logged(client.get("/nowhere"))
    return Counter(line["status"] for line in service.lines() if "status" in line)
