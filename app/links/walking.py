"""Going through all of an owner's links, in time that follows their number."""

from collections.abc import Iterator

from app.database.connection import Connection
from app.links.reading import link_batches
from app.links.row import LinkRow


def walk_links(conn: Connection, owner_id: int) -> Iterator[list[LinkRow]]:
    """In batches, by id. Sorting stays off for the rest of the transaction.

    The planner takes every owner for a small one, and would sort all its links for each batch.
    """
    conn.execute("SET LOCAL enable_sort = off")
    return link_batches(conn, owner_id)
