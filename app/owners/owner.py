"""An owner's row: its keyword statistics, and the lock on all of its data."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TypeVar

from app.database.connection import Connection, owner_sql
from app.text.folding import DEFAULT_LANGUAGE

T = TypeVar("T")

# Customers' ids are positive, so nobody can have these.
DEMO_OWNER = -1
PERSONAL_OWNER = -2

COLUMNS = "owner_id, language, next_link_id, links, label_length, notes_length"


@dataclass(slots=True)
class Owner:
    id: int
    language: str = DEFAULT_LANGUAGE
    next_link_id: int = 0
    links: int = 0
    label_length: int = 0
    notes_length: int = 0

    def count(self, label_length: int, notes_length: int, sign: int = 1) -> None:
        """Adds a link to the statistics, or with a `sign` of -1 takes it out."""
        self.links += sign
        self.label_length += sign * label_length
        self.notes_length += sign * notes_length


def by_owner(pairs: Iterable[tuple[int, T]]) -> dict[int, list[T]]:
    """Groups (owner id, item) pairs, since a statement is for one owner."""
    groups = defaultdict(list)
    for owner_id, item in pairs:
        groups[owner_id].append(item)
    return groups


def read_owner(conn: Connection, owner_id: int) -> Owner:
    """An owner that has stored nothing yet is an empty one."""
    row = conn.execute(f"SELECT {COLUMNS} FROM snip.owners WHERE {owner_sql(owner_id)}").fetchone()
    return Owner(*row) if row else Owner(owner_id)


def lock_owners(
    conn: Connection, owner_ids: Collection[int], *, create: bool = False
) -> dict[int, Owner]:
    """Every change to an owner's rows starts here, so writers queue and cannot cross.

    A statement for each owner: one for all would lock in the order of the heap, or of the shards.
    """
    statement = "UPDATE snip.owners SET links = links WHERE owner_id = %s::bigint"
    if create:
        statement = """INSERT INTO snip.owners AS old (owner_id) VALUES (%s::bigint)
            ON CONFLICT (owner_id) DO UPDATE SET links = old.links"""
    cursor = conn.cursor()
    in_order = [(owner_id,) for owner_id in sorted(owner_ids)]
    cursor.executemany(f"{statement} RETURNING {COLUMNS}", in_order, returning=True)
    return {row[0]: Owner(*row) for result in cursor.results() for row in result.fetchall()}


def save_owners(conn: Connection, owners: Iterable[Owner]) -> None:
    rows = [
        (o.id, o.language, o.next_link_id, o.links, o.label_length, o.notes_length) for o in owners
    ]
    conn.execute(
        f"""INSERT INTO snip.owners ({COLUMNS})
            SELECT * FROM unnest(
                %b::bigint[], %b::text[], %b::integer[], %b::integer[], %b::bigint[], %b::bigint[])
            ON CONFLICT (owner_id) DO UPDATE SET
                language = excluded.language, next_link_id = excluded.next_link_id,
                links = excluded.links, label_length = excluded.label_length,
                notes_length = excluded.notes_length""",
        [list(column) for column in zip(*rows, strict=True)],
    )
