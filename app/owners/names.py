"""An owner may have a unique text name, which is accepted wherever its id is."""

import re

from psycopg import errors

from app import limits
from app.database.connection import Connection, Database
from app.errors import SnipError

_INTEGER = re.compile(r"[+-]?\d+")
_WHOLE_NUMBER = re.compile(r"[+-]?\d+(?:[.,]0*)?")  # a spreadsheet may write 7 as 7.0
_LONGEST_NAME = 255


def _is_usable(name: str) -> bool:
    return 0 < len(name) <= _LONGEST_NAME and name.isprintable() and "/" not in name


def resolve_owner(database: Database, id_or_name: int | str) -> int:
    text = str(id_or_name).strip()
    if _INTEGER.fullmatch(text):
        if len(text) > _LONGEST_NAME or not 0 < int(text) <= limits.BIGINT:
            raise SnipError("invalid_request", "An owner id is a positive 64-bit integer.")
        return int(text)
    if not _is_usable(text):
        raise SnipError("invalid_request", "An owner is a positive 64-bit integer, or a name.")
    with database.transaction(snapshot=True) as conn:
        row = conn.execute("SELECT owner FROM snip.owner_names WHERE name = %s", [text]).fetchone()
    if row is None:
        raise SnipError("not_found", f"No owner is named {text!r}.")
    return int(row[0])


def set_name(conn: Connection, owner_id: int, name: str | None) -> None:
    """None takes the name away."""
    conn.execute("DELETE FROM snip.owner_names WHERE owner = %s", [owner_id])
    if name is None:
        return
    name = name.strip()
    if _WHOLE_NUMBER.fullmatch(name):
        raise SnipError("invalid_request", "A name must not read as an integer, as an id does.")
    if not _is_usable(name):
        message = f"A name has 1 to {_LONGEST_NAME} printable characters, and no slash."
        raise SnipError("invalid_request", message)
    try:
        conn.execute("INSERT INTO snip.owner_names VALUES (%s, %s)", [name, owner_id])
    except errors.UniqueViolation:
        raise SnipError("conflict", f"Another owner is named {name!r}.") from None
