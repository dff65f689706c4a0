"""Deleting the stored links that the files lack, for each owner in the files."""

from collections.abc import Iterator
from datetime import datetime

from app.context import Snip
from app.ingest.staging import Staging
from app.links.deleting import Delete, delete_links
from app.links.reading import link_batches


def _lacking(snip: Snip, staging: Staging) -> Iterator[list[Delete]]:
    """In the order of ids, so that each block of postings is rewritten only a few times."""
    for owner_id in staging.links_by_owner():
        with snip.database.transaction(snapshot=True, patient=True) as conn:
            for rows in link_batches(conn, owner_id):
                keys = (row.key for row in rows)
                yield [Delete(owner_id, key) for key in keys if not staging.holds(owner_id, key)]


def count_lacking(snip: Snip, staging: Staging) -> int:
    return sum(map(len, _lacking(snip, staging)))


def prune(snip: Snip, staging: Staging, began: datetime) -> int:
    """Returns how many it deleted. Links that were written since the load `began` stay."""
    return sum(
        delete_links(snip, deletes, spare_since=began).count("deleted")
        for deletes in _lacking(snip, staging)
    )
