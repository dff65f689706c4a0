"""Storing and finding links, briefly."""

from app.links.model import LinkInput
from app.links.writing import Write, write_links
from app.search.engine import search
from app.search.request import SearchRequest
from app.upkeep.embedding import drain


def link(code, title="", **fields):
    return {"code": code, "url": "https://example.com/", "title": title, **fields}


def store(snip, owner_id, links, *, embed=True, **options):
    writes = [Write(owner_id, LinkInput(**fields)) for fields in links]
    results = write_links(snip, writes, **options)
    if embed:
        drain(snip, [owner_id])
    return results


def ask(snip, owner_id, q, **options):
    return search(snip, owner_id, SearchRequest(q=q, **options))


def codes(snip, owner_id, q, **options):
    return [hit.code for hit in ask(snip, owner_id, q, **options).hits]
