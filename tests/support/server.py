"""The real service, as a process of its own on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple

import httpx


class Server(NamedTuple):
    url: str
    process: subprocess.Popen

    def client(self, key):
        return httpx.Client(base_url=self.url, headers=bearer(key), timeout=60, trust_env=False)


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def running_server(database_url, *arguments, stderr=None, port=None, **environment):
    port = port or free_port()
    process = subprocess.Popen(
        [sys.executable, "-m", "app", "serve", "--port", str(port), *arguments],
        env=os.environ | {"SNIP_DATABASE_URL": database_url} | environment,
        stderr=stderr,
    )
    try:
        url = f"http://127.0.0.1:{port}"
        while True:
            assert process.poll() is None, "the server did not start"
            try:
                httpx.get(f"{url}/healthz", timeout=600, trust_env=False)
                break
            except httpx.TransportError:
                time.sleep(0.05)
        yield Server(url, process)
    finally:
        process.terminate()
        process.wait(60)
