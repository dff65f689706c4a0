"""Creating, replacing and changing links."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from app.context import Snip
from app.database.connection import Connection
from app.embedding.store import canonical_name
from app.errors import SnipError
from app.links.changes import Changes
from app.links.model import LinkFields, LinkInput
from app.links.reading import no_such_link
from app.links.row import PUBLIC_FIELDS, Key, LinkRow, links_sql
from app.owners.owner import by_owner
from app.text.passages import split_notes
from app.vectors.backlog import Priority
from app.vectors.models import Model, current_models, encoder_for
from app.vectors.passages import Vectors, unit_vectors

Status = Literal["created", "updated", "unchanged", "skipped", "rejected"]


class Supplied(NamedTuple):
    """Vectors computed elsewhere: one for each passage, or one for the whole link."""

    model: str
    vectors: Sequence[Sequence[float]] | Vectors


class Write(NamedTuple):
    owner_id: int
    link: LinkInput
    vectors: Supplied | None = None
    only_new: bool = False  # a link that is already there fails the whole transaction


class Written(NamedTuple):
    """`skipped` means a late version. Only supplied vectors are `rejected`, with a message."""

    owner_id: int
    key: Key
    status: Status
    row: LinkRow | None = None  # the link as it now stands
    message: str | None = None


def link_ids_of(results: Iterable[Written]) -> dict[int, list[int]]:
    """By owner."""
    return by_owner((result.owner_id, result.row.id) for result in results if result.row)


def _taken(key: Key) -> SnipError:
    return SnipError("conflict", f"The code {key[1]!r} is taken.")


def _merged(base: LinkRow, given: LinkFields) -> LinkRow:
    values = {name: value for name in PUBLIC_FIELDS if (value := getattr(given, name)) is not None}
    return base._replace(**values)


def _emptied(changes: Changes, owner_id: int, key: Key) -> LinkRow:
    """What a link keeps when it is replaced. A new one gets its id later."""
    (domain, code), old = key, changes.get(owner_id, key)
    return LinkRow(
        id=old.id if old else -1,
        code=code,
        domain=domain,
        url="",
        title="",
        notes="",
        tags=[],
        created_at=old.created_at if old else changes.now,
        metadata={},
        version=changes.version(owner_id, key),
    )


def _checked_vectors(supplied: Supplied, row: LinkRow, model: Model) -> Vectors:
    if supplied.model != model.name and canonical_name(supplied.model) != model.name:
        raise ValueError(f"are from the model {supplied.model[:200]}, but {model.name} is in use")
    passages = len(split_notes(row.notes))
    if len(supplied.vectors) not in (1, passages):
        raise ValueError(f"{len(supplied.vectors)} given, but the link has {passages} passage(s)")
    return unit_vectors(supplied.vectors, model.dimensions or 0)


def _apply(changes: Changes, write: Write, key: Key, merge: bool) -> Written:
    owner_id, old = write.owner_id, changes.get(write.owner_id, key)
    if old and write.only_new:
        raise _taken(key)
    if changes.is_late(owner_id, key, write.link.version):
        return Written(owner_id, key, "skipped", old)
    row = _merged(old if old and merge else _emptied(changes, owner_id, key), write.link)
    try:
        vectors = _checked_vectors(write.vectors, row, changes.models[0]) if write.vectors else None
    except ValueError as error:
        return Written(owner_id, key, "rejected", old, f"vectors: {error}")
    status: Status = "unchanged" if _same(row, old) else "updated" if old else "created"
    if old is None:
        row = row._replace(id=changes.new_id(owner_id))
    if status != "unchanged":
        changes.put(owner_id, row)
    if vectors is not None:
        changes.supply(owner_id, row, vectors)
    return Written(owner_id, key, status, row)


def _same(row: LinkRow, old: LinkRow | None) -> bool:
    # To Python 1 equals True, but a host application can tell them apart.
    return old is not None and row == old and repr(row.metadata) == repr(old.metadata)


def _touch(conn: Connection, results: Sequence[Written], now: datetime) -> None:
    """A write that changes nothing still shields its link from a prune that is under way."""
    unchanged = (result for result in results if result.status == "unchanged")
    for owner_id, link_ids in link_ids_of(unchanged).items():
        where = links_sql(owner_id, link_ids)
        conn.execute(f"UPDATE snip.links SET written_at = %s WHERE {where}", [now])


def write_links(
    snip: Snip,
    writes: Sequence[Write],
    *,
    merge: bool = False,
    priority: Priority = Priority.LIVE,
    claimed: bool = False,
) -> list[Written]:
    """Stores links, in order and in one transaction, and puts new text in the backlog.

    A field that is not given is emptied, or with `merge` left as it is.
    """
    if not writes:
        return []
    if any(write.vectors for write in writes) and not (model := current_models(snip)[0]).revision:
        encoder_for(snip, model)  # records the model's size, to check the vectors against
    keys = [(write.owner_id, write.link.key) for write in writes]

    def work(conn: Connection) -> list[Written]:
        changes = Changes(conn, {write.owner_id for write in writes}, snip.settings.model)
        changes.load(keys)
        results = [_apply(changes, w, key, merge) for w, (_, key) in zip(writes, keys, strict=True)]
        changes.save(priority, claimed=claimed)
        if priority is Priority.LIVE:
            _touch(conn, results, changes.now)
        return results

    return snip.database.write(work, patient=len(writes) > 1)


def patch_link(
    snip: Snip, owner_id: int, key: Key, given: LinkFields, *, claimed: bool = False
) -> Written:
    """Changes the given fields. A new code or domain renames the link."""
    domain, code = key
    new_key = (domain if given.domain is None else given.domain, given.code or code)

    def work(conn: Connection) -> Written:
        changes = Changes(conn, [owner_id], snip.settings.model, create=False)
        changes.load([(owner_id, key), (owner_id, new_key)])
        old = changes.get(owner_id, key)
        if changes.is_late(owner_id, key, given.version):
            return Written(owner_id, key, "skipped", old)
        if old is None:
            raise no_such_link()
        row = _merged(old, given)
        if new_key != key:
            if changes.get(owner_id, new_key):
                raise _taken(new_key)
            if changes.is_late(owner_id, new_key, given.version):
                return Written(owner_id, key, "skipped", old)
            # The new code keeps its own stored number, if that is higher.
            versions = [
                v for v in (row.version, changes.version(owner_id, new_key)) if v is not None
            ]
            changes.remove(owner_id, key, row.version)
            row = row._replace(version=max(versions, default=None))
        changes.put(owner_id, row)
        changes.save(claimed=claimed)
        return Written(owner_id, new_key, "unchanged" if _same(row, old) else "updated", row)

    return snip.database.write(work)
