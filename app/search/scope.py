"""Turns filters, phrases and exclusions into one set of link ids, which binds both legs."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from app.database.connection import Connection, id_list, owner_sql
from app.database.masks import Mask
from app.keywords.document import NO_POSITIONS, NO_TERMS, SOME_POSITIONS, quote
from app.keywords.postings import NO_ENTRIES, read_postings
from app.links.reading import links_by_id
from app.links.row import LinkRow, links_sql
from app.owners.owner import Owner
from app.search.request import Filters
from app.text.analyser import Kind, analyse, words_of
from app.text.exact import domain_term, tag_term

IN_PERIOD = "created_at >= %(after)s::timestamptz AND created_at < %(before)s::timestamptz"
_PACKED_IDS = "coalesce(string_agg(int4send(id), '') {}, '')"
_LONG_LINKS_AT_ONCE = 20
_MOST_CHECKED_BY_ID = 5_000
_MOST_DATES_READ = 10_000  # before it pays to ask which side of a date has fewer links
_DATES_SAMPLED = 16


def mask_of(owner: Owner, link_ids: NDArray[np.integer]) -> Mask:
    mask = np.zeros(owner.next_link_id, bool)
    mask[link_ids[link_ids < len(mask)]] = True
    return mask


def holding_any(conn: Connection, owner: Owner, terms: Iterable[str]) -> Mask:
    postings = read_postings(conn, owner.id, set(terms)).values()
    return mask_of(owner, np.concatenate([entries["link"] for entries in (NO_ENTRIES, *postings)]))


def _has_phrase(row: LinkRow, words: list[str], language: str) -> bool:
    phrase = f" {' '.join(words)} "
    fields = (words_of(text, language, name == "url") for name, text in row.fields())
    return any(phrase in f" {' '.join(field)} " for field in fields)


def _holding_all(conn: Connection, owner: Owner, terms: list[str], within: Mask | None) -> Mask:
    postings = read_postings(conn, owner.id, set(terms))
    masks = [mask_of(owner, postings.get(term, NO_ENTRIES)["link"]) for term in set(terms)]
    return reduce(operator.and_, masks if within is None else [*masks, within])


def _holding_phrase(conn: Connection, owner: Owner, words: list[str], within: Mask | None) -> Mask:
    with_the_words = _holding_all(conn, owner, words, within)
    count = np.count_nonzero(with_the_words)
    if len(words) == 1 or not count:
        return with_the_words
    in_order, in_any_order = " <-> ".join(map(quote, words)), " & ".join(map(quote, words))
    lost = " | ".join(map(quote, [NO_POSITIONS, *(SOME_POSITIONS + word for word in words)]))
    unplaced = f"({lost}) & {in_any_order} | {quote(NO_TERMS)}"
    # The GIN index first reads all of the owner's entry and of its own pending list.
    by_gin = count > _MOST_CHECKED_BY_ID
    where = links_sql(owner.id, "%(ids)s")
    if by_gin:
        where = f"{owner_sql(owner.id)}::bigint AND words @@ %(either)s::tsquery"
        conn.execute("SET LOCAL enable_bitmapscan = on; SET LOCAL enable_indexscan = off")
    [(sure, unsure)] = conn.execute(
        f"""SELECT {_PACKED_IDS.format("FILTER (WHERE words @@ %(placed)s::tsquery)")},
                   {_PACKED_IDS.format("FILTER (WHERE words @@ %(unplaced)s::tsquery)")}
            FROM snip.links WHERE {where}""",
        {
            "placed": in_order,
            "unplaced": unplaced,
            "either": f"({in_order}) | ({unplaced})",
            "ids": id_list([] if by_gin else np.flatnonzero(with_the_words).tolist()),
        },
        binary=True,
    )
    if by_gin:
        conn.execute("SET LOCAL enable_bitmapscan = off; SET LOCAL enable_indexscan = on")
    mask = mask_of(owner, np.frombuffer(sure, ">i4"))
    # A tsvector cannot hold every position of long notes, so those are checked against the text.
    doubtful = mask_of(owner, np.frombuffer(unsure, ">i4")) & ~mask
    long_links = np.flatnonzero(doubtful & with_the_words).tolist()
    for start in range(0, len(long_links), _LONG_LINKS_AT_ONCE):
        for row in links_by_id(
            conn, owner.id, long_links[start : start + _LONG_LINKS_AT_ONCE]
        ).values():
            mask[row.id] = _has_phrase(row, words, owner.language)
    return mask


def _holding(conn: Connection, owner: Owner, text: str, within: Mask | None) -> Mask | None:
    """The links that hold a phrase or an excluded word. None if it has no word to look for."""
    tokens = list(analyse(text, owner.language))
    words = [token.term for token in tokens if token.kind is Kind.WORD]
    if not words:
        return None
    start, end = min(token.start for token in tokens), max(token.end for token in tokens)
    joined = [t.term for t in tokens if t.kind is Kind.JOINED and (t.start, t.end) == (start, end)]
    if joined and len(words) == 1:  # ".NET" is not "net"
        return holding_any(conn, owner, joined)
    apart = _holding_phrase(conn, owner, words, within)
    return apart | holding_any(conn, owner, joined) if joined else apart  # "wi-fi" is "WiFi"


def period_of(filters: Filters) -> dict[str, datetime | str]:
    """The parameters of `IN_PERIOD`."""
    return {
        "after": filters.created_after or "-infinity",
        "before": filters.created_before or "infinity",
    }


def _made_between(conn: Connection, owner: Owner, filters: Filters) -> Mask:
    """Reads the links inside the period or those outside it, whichever seem fewer."""
    source = f"FROM snip.links WHERE {owner_sql(owner.id)}"
    period = period_of(filters)

    def mask(condition: str) -> Mask:
        select = f"SELECT {_PACKED_IDS.format('')} {source} AND {condition}"
        [(ids,)] = conn.execute(select, period, binary=True)
        return mask_of(owner, np.frombuffer(ids, ">i4"))

    if owner.links > _MOST_DATES_READ:
        sample = links_sql(
            owner.id, range(0, owner.next_link_id, owner.next_link_id // _DATES_SAMPLED)
        )
        select = f"SELECT avg(({IN_PERIOD})::integer) > 0.5 FROM snip.links WHERE {sample}"
        if conn.execute(select, period).fetchall()[0][0]:
            return ~(
                mask("created_at < %(after)s::timestamptz")
                | mask("created_at >= %(before)s::timestamptz")
            )
    return mask(IN_PERIOD)


def _filter_masks(conn: Connection, owner: Owner, filters: Filters) -> Iterator[Mask]:
    for tag in filters.tags:
        yield holding_any(conn, owner, [tag_term(tag)])
    if filters.tags_any:
        yield holding_any(conn, owner, map(tag_term, filters.tags_any))
    if filters.tags_none:
        yield ~holding_any(conn, owner, map(tag_term, filters.tags_none))
    if filters.domain is not None:
        yield holding_any(conn, owner, [domain_term(filters.domain)])
    if filters.created_after or filters.created_before:
        yield _made_between(conn, owner, filters)


def read_scope(
    conn: Connection,
    owner: Owner,
    filters: Iterable[Filters],
    phrases: Sequence[str] = (),
    exclusions: Sequence[str] = (),
    within: Mask | None = None,
) -> Mask | None:
    """The links that pass everything, or None if nothing restricts them.

    A filter that leaves links out can let the ids of deleted links through.
    """

    def masks() -> Iterator[Mask]:
        for each in filters:
            yield from _filter_masks(conn, owner, each)
        for texts, wanted in (phrases, True), (exclusions, False):
            for text in dict.fromkeys(texts):
                if (holding := _holding(conn, owner, text, scope)) is not None:
                    yield holding == wanted

    scope = within
    for mask in masks():
        scope = mask if scope is None else scope & mask
        if not scope.any():
            break
    return scope
