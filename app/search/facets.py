"""Counts of tags and domains, for a page's filters."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np

from app.context import Snip
from app.database.connection import Connection
from app.keywords.postings import terms_starting
from app.links.row import links_sql
from app.owners.owner import read_owner
from app.search.answer import Count, Facets
from app.search.request import Filters
from app.search.scope import read_scope
from app.search.state import SEARCH_SETTINGS
from app.search.vocabulary import Vocabulary
from app.text.exact import DOMAIN_MARK, TAG_MARK, domain_term, tag_term

_SHOWN = 50
_LINKS_READ = 2_000
_TERMS_READ = 1_000


def _facets(counts: dict[str, int]) -> Facets:
    ordered = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    tags, domains = (
        [
            Count(value=term[1:], count=count)
            for term, count in ordered
            if count and term[0] == mark
        ][:_SHOWN]
        for mark in (TAG_MARK, DOMAIN_MARK)
    )
    return Facets(tags=tags, domains=domains)


def facets_of(conn: Connection, owner_id: int, link_ids: Collection[int]) -> Facets:
    counts: Counter[str] = Counter()
    where = links_sql(owner_id, link_ids)
    for domain, tags in conn.execute(
        f"SELECT domain, tags FROM snip.links WHERE {where}", binary=True
    ):
        counts.update({domain_term(domain), *map(tag_term, tags)})
    return _facets(counts)


def owner_facets(snip: Snip, owner_id: int, filters: Sequence[Filters]) -> Facets:
    """Over all the links that pass the filters."""
    with snip.database.transaction(snapshot=True, settings=SEARCH_SETTINGS) as conn:
        owner = read_owner(conn, owner_id)
        scope = read_scope(conn, owner, filters)
        if scope is not None and np.count_nonzero(scope) <= _LINKS_READ:
            return facets_of(conn, owner_id, np.flatnonzero(scope).tolist())
        counts = terms_starting(conn, owner_id, TAG_MARK, _TERMS_READ)
        counts |= terms_starting(conn, owner_id, DOMAIN_MARK, _TERMS_READ)
        if scope is not None:
            vocabulary = Vocabulary(conn, owner, scope)
            vocabulary.load(counts)
            counts = {term: len(vocabulary.links(term)) for term in counts}
        return _facets(counts)
