"""What is left to do after a load: the vectors, and then the indexes."""

from collections.abc import Collection

from app.context import Snip
from app.indexes.upkeep import settle
from app.links.reading import owners_with_links
from app.progress import Progress
from app.upkeep.embedding import count_pending, drain


def finish_vectors(snip: Snip, owner_ids: Collection[int] | None, progress: Progress) -> int:
    """Embeds and indexes what waits for these owners, or for all. Returns how many links."""
    with progress("Embedding", count_pending(snip, owner_ids)) as advance:
        embedded = drain(snip, owner_ids, advance, every_model=owner_ids is None)
    if owner_ids is None:
        with snip.database.transaction(snapshot=True) as conn:
            owner_ids = owners_with_links(conn)
    with progress("Indexing", None):
        settle(snip, owner_ids)
    return embedded
