"""The service under load, on a new embedded database.

    python -m benchmarks.soak soak LINKS [--clients 64] [--seconds 300]
    python -m benchmarks.soak ingest LINKS [--seconds 15]

LINKS is JSON Lines as `snip export` writes them; with `--vectors` nothing has to be embedded first.
The links are dealt out to four owners, and the queries are the first words of their titles.

`soak`: a tenth of the clients write, and check that each write is found. The others search, and
compare each answer with the one that the idle service gave. `ingest`: one client's search latency
when idle, and while another owner posts batches of 1,000 links or notes of a million characters.
"""

import argparse
import http.client
import itertools
import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlencode

import numpy as np
import psutil

from app import limits
from app.context import open_snip
from app.operations.doctor import diagnose
from app.owners.keys import create_key
from app.settings import Settings
from benchmarks.ingest import new_home, output
from tests.support.server import Server, running_server
from tests.support.threads import repeating

READ_OWNERS = 1, 2, 3, 4
WRITTEN_OWNER = 5
QUERIES = 400


class Setup(NamedTuple):
    server: Server
    settings: Settings
    keys: dict[int, str]
    links: list[dict[str, Any]]
    queries: list[tuple[int, str]]


class Client:
    """Lighter than httpx, as it shares the cores with the service."""

    def __init__(self, setup: Setup) -> None:
        self._keys = setup.keys
        self._connection = http.client.HTTPConnection(setup.server.url.removeprefix("http://"))
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.outcomes: Counter[str] = Counter()

    def send(self, owner: int, method: str, path: str, body: bytes | None = None) -> Any:
        """Repeats a request that is shed, as a client should."""
        key = self._keys[owner]
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        while True:
            began = time.perf_counter()
            self._connection.request(method, path, body, headers)
            response = self._connection.getresponse()
            text = response.read()
            seconds, answer = time.perf_counter() - began, json.loads(text)
            if response.status < 300:
                self.seconds["searches" if method == "GET" else "writes"].append(seconds)
                return answer
            if answer["error"]["code"] != "overloaded":
                raise SystemExit(f"{method} {path}: {answer}")
            self.outcomes["shed"] += 1
            time.sleep(int(response.headers["Retry-After"]))

    def search(self, owner: int, query: str) -> list[str]:
        answer = self.send(owner, "GET", f"/v1/search?{urlencode({'q': query})}")
        self.outcomes["degraded"] += answer["degraded"]
        return [hit["code"] for hit in answer["hits"]]

    def expect(self, is_right: bool, about: object) -> None:
        if not is_right:
            print(f"wrong: {about}")
        self.outcomes["right" if is_right else "wrong"] += 1


@contextmanager
def serving(source: Path) -> Iterator[Setup]:
    links = [json.loads(line) for line in source.read_bytes().splitlines()]
    for number, link in enumerate(links):
        link.update(owner_id=READ_OWNERS[number % len(READ_OWNERS)], code=f"c{number}")
    with new_home() as home:
        (home / "links.jsonl").write_text("\n".join(map(json.dumps, links)))
        if json.loads(output(home, "ingest", home / "links.jsonl", "--json"))["rejected"]:
            raise SystemExit(f"{source} has rows that Snip rejects.")
        settings = Settings(home=home, database_url=None)
        with open_snip(settings) as snip:
            keys = {o: create_key(snip.database, o) for o in (*READ_OWNERS, WRITTEN_OWNER)}
        titled = random.Random(1).sample([link for link in links if link.get("title")], QUERIES)
        queries = [(link["owner_id"], " ".join(link["title"].split()[:4])) for link in titled]
        texts = [{k: link.get(k) for k in ("url", "title", "notes", "tags")} for link in links]
        with (
            (home / "log").open("wb") as log,
            running_server("", stderr=log, SNIP_HOME=str(home)) as server,
        ):
            yield Setup(server, settings, keys, texts, queries)


def summary(seconds: list[float]) -> str:
    p50, p95, p99 = np.percentile(seconds, [50, 95, 99]) * 1000
    return f"{len(seconds):,} at p50 {p50:.1f}, p95 {p95:.1f}, p99 {p99:.1f} ms"


def soak(setup: Setup, count: int, seconds: float) -> None:
    idle = Client(setup)
    expected = {query: idle.search(*query) for query in setup.queries}

    def read(client: Client, name: int, number: int) -> None:
        query = setup.queries[(name * 37 + number) % QUERIES]
        client.expect(client.search(*query) == expected[query], query)

    def write(client: Client, name: int, number: int) -> None:
        code, word = f"w{name}-{number % 50}", f"mark{name}x{number}x"
        link = random.choice(setup.links) | {"tags": [word]}
        client.send(WRITTEN_OWNER, "PUT", f"/v1/links/{code}", json.dumps(link).encode())
        client.expect(client.search(WRITTEN_OWNER, word)[:1] == [code], f"{word} written")
        if number % 5 == 0:
            client.send(WRITTEN_OWNER, "DELETE", f"/v1/links/{code}")
            client.expect(code not in client.search(WRITTEN_OWNER, word), f"{word} deleted")

    clients = [Client(setup) for _ in range(count)]
    process, memory = psutil.Process(setup.server.process.pid), []
    with repeating([partial(read if (n + 1) % 10 else write, c, n) for n, c in enumerate(clients)]):
        for _ in range(10):
            time.sleep(seconds / 10)
            memory.append(process.memory_info().rss >> 20)
    outcomes = sum((client.outcomes for client in clients), Counter[str]())
    for kind in "searches", "writes":
        print(f"{kind}: {summary([s for client in clients for s in client.seconds[kind]])}")
    print({name: outcomes[name] for name in ("right", "wrong", "degraded", "shed")})
    print(f"resident memory after each tenth (MB): {memory}")
    is_sound = diagnose(setup.settings).ok
    print(f"snip doctor: {'no fault' if is_sound else 'FAULTS'}")
    if outcomes["wrong"] or outcomes["degraded"] or not is_sound:
        raise SystemExit(1)


def during_ingest(setup: Setup, seconds: float) -> None:
    loader = Client(setup)
    links = zip(range(limits.LINKS_PER_REQUEST), itertools.cycle(setup.links))
    batch = json.dumps({"links": [{"code": f"@@{n}"} | link for n, link in links]}).encode()
    prose = " ".join(f"{link['title']} {link['notes'] or ''}." for link in setup.links)
    notes = (prose * (limits.NOTES // len(prose) + 1))[: limits.NOTES]
    long_link = json.dumps({"links": [{"code": "@@", "url": "a.example", "notes": notes}]}).encode()

    def post(body: bytes, mark: bytes, number: int) -> None:
        numbered = body.replace(b'"@@', b'"%b%d-' % (mark, number))
        loader.send(WRITTEN_OWNER, "POST", "/v1/links", numbered)

    def measure(steps: list[Callable[[int], object]], seconds: float) -> list[float]:
        client, queries = Client(setup), itertools.cycle(setup.queries)
        with repeating(steps):
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                client.search(*next(queries))
        return client.seconds["searches"]

    measure([], 5)
    idle = measure([], seconds)
    print(f"idle: {summary(idle)}")
    loads: dict[str, list[Callable[[int], object]]] = {
        "batches of 1,000 links": [partial(post, batch, b"b")],
        "notes of a million characters": [partial(post, long_link, b"n")],
        "embedding their backlog": [],
    }
    for name, steps in loads.items():
        loader.seconds.clear()
        busy = measure(steps, seconds)
        ratio = np.percentile(busy, 95) / np.percentile(idle, 95)
        posted = len(loader.seconds["writes"])
        print(f"{name} ({posted} posted): {summary(busy)}; p95 is {ratio:.1f} times idle")


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("part", choices=["soak", "ingest"])
    parser.add_argument("links", type=Path)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=float)
    options = parser.parse_args()
    with serving(options.links) as setup:
        if options.part == "soak":
            soak(setup, options.clients, options.seconds or 300)
        else:
            during_ingest(setup, options.seconds or 15)


if __name__ == "__main__":
    main()
