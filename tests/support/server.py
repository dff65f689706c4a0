"""The real service, as a process of its own on loopback."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple

import httpx

from tests.support.threads import eventually

SNIP = sys.executable, "-m", "app"


class Server(NamedTuple):
    url: str
    process: subprocess.Popen

    def client(self, key=None):
        headers = bearer(key) if key else {}
        # Plain HTTP, so loading the certificates would only take time.
        return httpx.Client(
            base_url=self.url, headers=headers, timeout=60, trust_env=False, verify=False
        )


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_server(database_url, *arguments, stderr=None, port=None, snip=SNIP, **environment):
    """With an empty URL it uses the embedded database of SNIP_HOME."""
    port = port or free_port()
    process = subprocess.Popen(
        [*snip, "serve", "--port", str(port), *arguments],
        env=os.environ | {"SNIP_DATABASE_URL": database_url} | environment,
        stderr=stderr,
    )
    server = Server(f"http://127.0.0.1:{port}", process)

    def answers():
        assert process.poll() is None, "the server did not start"
        try:
            return client.get("/healthz", timeout=600)
        except httpx.TransportError:
            return None

    try:
        with server.client() as client:
            eventually(answers, 600)
        yield server
    finally:
        process.terminate()
        process.wait(60)
