"""Reading stored links."""

from collections.abc import Collection, Iterator

from app.database.connection import Connection, id_list, owner_sql
from app.errors import SnipError
from app.links.row import COLUMNS, Key, LinkRow, links_sql

_BATCH_LINKS = 2_000
_BATCH_BYTES = 8_000_000


def no_such_link() -> SnipError:
    return SnipError("not_found", "There is no such link.")


def get_link(conn: Connection, owner_id: int, key: Key) -> LinkRow:
    row = conn.execute(
        f"SELECT {COLUMNS} FROM snip.links WHERE {owner_sql(owner_id)}"
        " AND domain = %s AND code = %s",
        key,
        binary=True,
    ).fetchone()
    if row is None:
        raise no_such_link()
    return LinkRow._make(row)


def links_by_id(conn: Connection, owner_id: int, link_ids: Collection[int]) -> dict[int, LinkRow]:
    if not link_ids:
        return {}
    select = f"SELECT {COLUMNS} FROM snip.links WHERE {links_sql(owner_id, '%s')}"
    rows = conn.execute(select, [id_list(link_ids)], binary=True).fetchall()
    return {row[0]: LinkRow._make(row) for row in rows}


def _batch_after(conn: Connection, owner_id: int, link_id: int) -> list[LinkRow]:
    """The owner's next links in the order of their ids, as many as make a modest batch."""
    where = f"{owner_sql(owner_id)} AND id > {link_id:d} ORDER BY id LIMIT {_BATCH_LINKS}"
    rows = conn.execute(
        f"""SELECT {COLUMNS} FROM (
                SELECT *,
                    sum(octet_length(notes)) OVER (ORDER BY id) - octet_length(notes) AS before
                FROM (SELECT {COLUMNS} FROM snip.links WHERE {where}) AS next) AS sized
            WHERE before < {_BATCH_BYTES} ORDER BY id""",
        binary=True,
    )
    return list(map(LinkRow._make, rows.fetchall()))


def link_batches(conn: Connection, owner_id: int) -> Iterator[list[LinkRow]]:
    """Every link of an owner, oldest first, in bounded memory."""
    # The planner takes every owner for a small one, and would sort all its links for each batch.
    conn.execute("SET LOCAL enable_sort = off")
    last = -1
    while batch := _batch_after(conn, owner_id, last):
        yield batch
        last = batch[-1].id


def owners_with_links(conn: Connection) -> list[int]:
    """Customers' ids, in order."""
    select = "SELECT owner_id FROM snip.owners WHERE owner_id > 0 AND links > 0 ORDER BY owner_id"
    return [row[0] for row in conn.execute(select).fetchall()]
