"""Snip and its peers behind one face: loaded, called in process, and served."""

import http.client
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import orjson

from app.context import Snip
from app.indexes.upkeep import settle
from app.links.model import LinkInput
from app.links.writing import Supplied, Write, write_links
from app.owners.keys import create_key
from app.search.engine import search
from app.search.request import SearchRequest
from app.vectors.backlog import Priority
from benchmarks.peers.interface import Hits, Vectors

SNIP = "Snip"
PEERS = "LanceDB", "pgvector recipe"
_BATCH = 4_096


def peer_location(name: str, snip: Snip, folder: Path) -> str:
    """The recipe shares Snip's Postgres, and so its settings."""
    return str(folder / "lance") if name == "LanceDB" else snip.database.url


def load_snip(snip: Snip, owners: dict[int, list[LinkInput]], vectors: Vectors) -> None:
    links = [(owner, link) for owner, its_links in owners.items() for link in its_links]
    writes = [
        Write(*link, Supplied(snip.settings.model, vectors[n : n + 1]))
        for n, link in enumerate(links)
    ]
    for start in range(0, len(writes), _BATCH):
        write_links(snip, writes[start : start + _BATCH], priority=Priority.BULK)
    settle(snip, owners.keys())


class SnipEngine(NamedTuple):
    snip: Snip

    def hybrid(self, owner_id: int, text: str, vector: Vectors) -> Sequence[Any]:
        return search(self.snip, owner_id, SearchRequest(q=text, vector=vector.tolist())).hits

    def nearest(self, owner_id: int, vector: Vectors) -> Hits:
        request = SearchRequest(vector=vector.tolist(), mode="vector", min_similarity=-1)
        return [{"code": hit.code} for hit in search(self.snip, owner_id, request).hits]


class Service(NamedTuple):
    port: int
    key: str
    pid: int
    options: Mapping[str, Any] = {}  # sent with each search

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)

    def get(
        self, connection: http.client.HTTPConnection, owner_id: int, text: str, **options: Any
    ) -> bytes:
        path = "/v1/search?" + urlencode(
            {"q": text, "owner_id": owner_id, **self.options, **options}
        )
        connection.request("GET", path, headers={"Authorization": f"Bearer {self.key}"})
        response = connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise RuntimeError(f"{text!r} got {response.status}: {body[:200]!r}")
        return body

    def peak_megabytes(self) -> float:
        """Linux only."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


@contextmanager
def served(name: str, snip: Snip, folder: Path, owner_id: int) -> Iterator[tuple[Service, float]]:
    """The running service, and the seconds from its start to its first whole answer."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = ["app", "serve", "--port"]
    if name != SNIP:
        arguments = [
            "benchmarks.peers.service",
            name,
            peer_location(name, snip, folder),
            snip.settings.model,
        ]
    key = create_key(snip.database, None, "search")
    environment = os.environ | {"SNIP_HOME": str(snip.settings.home), "SNIP_DATABASE_URL": ""}
    with (folder / f"{name}.log").open("w") as log:
        began = time.perf_counter()
        command = [sys.executable, "-m", *arguments, str(port)]
        process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        try:
            service = Service(port, key, process.pid)
            while not _answers(service, owner_id):
                if process.poll() is not None:
                    raise SystemExit(f"{name} did not start. See {log.name}.")
                time.sleep(0.01)
            yield service, time.perf_counter() - began
        finally:
            process.terminate()
            process.wait()


def _answers(service: Service, owner_id: int) -> bool:
    try:
        return not orjson.loads(service.get(service.connect(), owner_id, "first words")).get(
            "degraded"
        )
    except ConnectionError:
        return False
