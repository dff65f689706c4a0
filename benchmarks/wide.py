"""Times every kind of request and command, for owners that are already in the embedded database.

    python -m benchmarks.wide OWNER...

Queries come from each owner's own links. What it writes, it deletes again.
"""

import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode

import click
import numpy as np
import orjson

from app.context import Snip, open_snip
from app.links.reading import links_by_id
from app.links.row import LinkRow
from app.owners.keys import create_key, revoke_key
from app.owners.owner import read_owner
from benchmarks.comparison.report import table
from benchmarks.comparison.systems import SNIP, Service, served

RUNS = 20
Request = tuple[str, str, dict[str, Any], Any]  # method, route, parameters, body


def sample(snip: Snip, owner_id: int) -> tuple[int, list[LinkRow]]:
    with snip.database.transaction(snapshot=True) as conn:
        owner = read_owner(conn, owner_id)
        ids = random.Random(0).sample(range(owner.next_link_id), min(500, owner.next_link_id))
        rows = links_by_id(conn, owner_id, ids).values()
    return owner.links, [row for row in rows if row.tags and len(row.notes.split()) > 3]


def kinds(rows: list[LinkRow]) -> dict[str, Callable[[LinkRow], Request]]:
    def words(row: LinkRow) -> list[str]:
        return [word for word in f"{row.notes} {row.title}".lower().split() if word.isalpha()] or [
            "link"
        ]

    def search(row: LinkRow, q: str = "", **options: Any) -> Request:
        return "GET", "search", {"q": q or " ".join(words(row)[:4]), **options}, None

    def longest(row: LinkRow) -> str:
        return max(words(row), key=len)

    def new(row: LinkRow) -> str:
        return f"links/wide-{row.id}"

    common = [
        word for word, _ in Counter(word for row in rows for word in words(row)).most_common(20)
    ]
    prose = " ".join(row.notes for row in rows)
    return {
        "search": search,
        "hits 900 to 1,000": lambda row: search(row, offset=900, limit=100, min_similarity=-1),
        "a tag": lambda row: search(row, tags=row.tags[0]),
        "a date": lambda row: search(row, created_after=row.created_at.isoformat()),
        "a phrase": lambda row: search(row, f'"{" ".join(words(row)[1:3])}"'),
        "an exclusion": lambda row: search(row, f"{longest(row)} -{random.choice(common)}"),
        "a typo": lambda row: search(row, longest(row)[:2] + longest(row)[3:]),
        "an unfinished word": lambda row: search(row, longest(row)[:3]),
        "common words": lambda row: search(row, " ".join(random.sample(common, 3))),
        "2,000 characters": lambda row: search(row, f"{row.title} {prose}"[:2_000], syntax="plain"),
        "rerank": lambda row: search(row, rerank="true"),
        "similar": lambda row: ("GET", "similar", {"code": row.code, "domain": row.domain}, None),
        "suggest": lambda row: ("GET", "suggest", {"q": longest(row)[:3]}, None),
        "facets": lambda row: ("GET", "facets", {}, None),
        "list by a tag": lambda row: ("GET", "links", {"tags": row.tags[0]}, None),
        "create": lambda row: ("PUT", new(row), {}, {"url": row.url, "title": row.title}),
        "change": lambda row: ("PATCH", new(row), {}, {"notes": row.notes[:200]}),
        "delete": lambda row: ("DELETE", new(row), {}, None),
    }


def milliseconds(service: Service, key: str, requests: Iterator[Request]) -> Iterator[float]:
    connection = service.connect()
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    for method, route, parameters, body in requests:
        began = time.perf_counter()
        connection.request(
            method, f"/v1/{route}?{urlencode(parameters)}", body and orjson.dumps(body), headers
        )
        response = connection.getresponse()
        answer = response.read()
        if response.status != 200:
            raise SystemExit(f"{method} {route} {parameters}: {response.status} {answer[:200]!r}")
        yield 1000 * (time.perf_counter() - began)


def command_seconds(*arguments: object) -> float:
    began = time.perf_counter()
    command = [sys.executable, "-m", "app", *map(str, arguments)]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


@click.command(help=__doc__)
@click.argument("owners", nargs=-1, required=True, type=int)
def main(owners: tuple[int, ...]) -> None:
    columns: dict[str, dict[str, str]] = {}
    with (
        open_snip() as snip,
        TemporaryDirectory() as logs,
        served(SNIP, snip, Path(logs), owners[0]) as (service, _),
    ):
        for owner in owners:
            links, rows = sample(snip, owner)
            key = create_key(snip.database, owner)
            column = columns[f"{links:,} links"] = {}
            for name, request in kinds(rows).items():
                times = list(milliseconds(service, key, map(request, rows[: RUNS + 1])))[1:]
                column[name] = f"{np.median(times):.0f} / {max(times):.0f}"
            revoke_key(snip.database, key)
            column["`snip search`, s"] = (
                f"{command_seconds('search', 'web tools', '--owner', owner):.1f}"
            )
            column["`snip export`, s"] = f"{command_seconds('export', '--owner', owner):.1f}"
    lines = ([name, *(cells[name] for cells in columns.values())] for name in column)
    click.echo(table(["Median / slowest, ms", *columns], lines))


if __name__ == "__main__":
    main()
