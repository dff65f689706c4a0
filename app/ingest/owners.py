"""Whose link a row is."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from app import limits
from app.context import Snip
from app.errors import SnipError
from app.ingest.reading import OwnerRule
from app.ingest.report import FileReport
from app.ingest.values import as_whole_number
from app.owners.names import resolve_owner


class NoOwnerError(SnipError):
    def __init__(self, file: str) -> None:
        super().__init__("invalid_request", f"Give --owner: {file} has no owner_id column.")


def owner_id_for(connect: Callable[[], Snip], id_or_name: str) -> int:
    """Only a name needs the database. A spreadsheet may have written 7 as 7.0."""
    with suppress(ValueError):
        if 0 < (number := as_whole_number(id_or_name)) <= limits.BIGINT:
            return number
    return resolve_owner(connect().database, id_or_name)


def owner_rule(
    connect: Callable[[], Snip], fixed: int | None, file: FileReport, dry_run: bool
) -> OwnerRule:
    """Rows may name only the `fixed` owner, if there is one. A dry run needs no owner at all."""

    @lru_cache(maxsize=4096)
    def owner_of(named: str | None) -> int:
        if named is None:
            if fixed is None and "owner_id" in file.columns.values():
                raise ValueError("owner_id: is missing")
            if fixed is None and not dry_run:
                raise NoOwnerError(file.name)
            return fixed or 0
        try:
            owner_id = owner_id_for(connect, named)
        except SnipError as error:
            if error.code not in ("invalid_request", "not_found"):
                raise
            if fixed is None:
                raise ValueError(f"owner_id: {error}") from None
            owner_id = 0  # the same answer as for a name that is taken
        if fixed not in (None, owner_id):
            raise ValueError(f"owner_id: {named[:60]!r} is not the owner that is being loaded")
        return owner_id

    return owner_of
