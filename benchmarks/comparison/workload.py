"""The links and queries that every system gets."""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from app.links.model import LinkInput
from benchmarks.peers.interface import Row
from benchmarks.vector_cache import passages_of


class Query(NamedTuple):
    """A few words as someone might recall them from one link, which is the right answer."""

    text: str
    code: str


def text_of(link: LinkInput) -> str:
    """What Snip embeds. The peers get the same."""
    return " ".join(passages_of(link))


def read_links(path: Path) -> list[LinkInput]:
    """Of a JSON Lines file, in a fixed random order, each once."""
    links = map(LinkInput.model_validate_json, filter(bytes.strip, path.read_bytes().splitlines()))
    distinct = list({link.key[1]: link for link in links if link.title or link.notes}.values())
    random.Random(0).shuffle(distinct)
    return distinct


def split_among_owners(files: Sequence[Path], sizes: Sequence[int]) -> dict[int, list[LinkInput]]:
    """Each owner's id is its size. The first file fills them first, and is an owner of its own."""
    by_file = [read_links(path) for path in files]
    links = list({link.key[1]: link for file in by_file for link in file}.values())
    return {size: links[:size] for size in sorted({*sizes, len(by_file[0])}) if size <= len(links)}


def rows_of(owners: dict[int, list[LinkInput]]) -> list[Row]:
    return [
        Row(owner, link.key[1], link.url, text_of(link))
        for owner, links in owners.items()
        for link in links
    ]


def distinct_queries(links: Sequence[LinkInput], seed: int) -> Iterator[Query]:
    """Two to five neighbouring words of a title or notes, in lower case."""
    rng = random.Random(seed)
    seen = set()
    for _ in range(100 * len(links) + 100_000):
        link = rng.choice(links)
        words = rng.choice([text for text in (link.title, link.notes) if text]).lower().split()
        words = [word for word in (word.strip("\"'().,:;!?-") for word in words) if word]
        length = rng.randint(2, 5)
        start = rng.randint(0, max(0, len(words) - length))
        text = " ".join(words[start : start + length])
        if len(text) > 5 and text not in seen:
            seen.add(text)
            yield Query(text, link.key[1])
