"""Looking at, changing and deleting a whole owner."""

from pydantic import BaseModel, ConfigDict, Field, field_validator

from app.context import Snip
from app.database.connection import Connection, owner_sql
from app.errors import SnipError
from app.indexes.upkeep import drop_owner_indexes
from app.links.reanalysis import reanalyse
from app.owners.names import set_name
from app.owners.owner import lock_owners
from app.text.folding import LANGUAGES

OWNER_TABLES = "passages", "backlog", "vector_sets", "postings", "deleted_links", "links", "owners"


class OwnerSummary(BaseModel):
    owner_id: int
    name: str | None
    language: str
    links: int
    vectors: int
    backlog: int = Field(description="Links that are still waiting for their vectors.")


class OwnerChange(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str | None = Field(None, description="Accepted wherever the id is; null removes it.")
    language: str | None = Field(None, json_schema_extra={"examples": list(LANGUAGES)})

    @field_validator("language")
    @classmethod
    def _known(cls, language: str | None) -> str | None:
        if language is not None and language.lower() not in LANGUAGES:
            raise ValueError(f"must be one of {', '.join(LANGUAGES)}")
        return language and language.lower()


def list_owners(snip: Snip, owner_id: int | None = None) -> list[OwnerSummary]:
    """Every customer, or just one."""
    these = "owner_id > 0" if owner_id is None else owner_sql(owner_id)
    active = "model_id IN (SELECT id FROM snip.models WHERE state = 'active')"
    with snip.database.transaction(snapshot=True, patient=True) as conn:
        rows = conn.execute(
            f"""SELECT owner_id, name, language, links, coalesce(vectors, 0), coalesce(waiting, 0)
                FROM snip.owners
                LEFT JOIN snip.owner_names ON owner = owner_id
                LEFT JOIN (SELECT owner_id, vectors FROM snip.vector_sets
                    WHERE {these} AND {active}) AS sets USING (owner_id)
                LEFT JOIN (SELECT owner_id, count(*) AS waiting FROM snip.backlog
                    WHERE {these} AND {active} GROUP BY owner_id) AS backlog USING (owner_id)
                WHERE {these} ORDER BY owner_id"""
        ).fetchall()
    return [OwnerSummary(**dict(zip(OwnerSummary.model_fields, row, strict=True))) for row in rows]


def describe_owner(snip: Snip, owner_id: int) -> OwnerSummary:
    if found := list_owners(snip, owner_id):
        return found[0]
    raise SnipError("not_found", f"Owner {owner_id} has stored nothing.")


def change_owner(snip: Snip, owner_id: int, change: OwnerChange) -> OwnerSummary:
    """A new language re-analyses the owner's links. Its writes wait meanwhile; searches do not."""

    def work(conn: Connection) -> None:
        if "name" in change.model_fields_set:
            set_name(conn, owner_id, change.name)
        owner = lock_owners(conn, [owner_id], create=True)[owner_id]
        if change.language and change.language != owner.language:
            owner.language = change.language
            reanalyse(conn, owner)

    snip.database.write(work, patient=True)
    return describe_owner(snip, owner_id)


def delete_owner(snip: Snip, owner_id: int) -> int:
    """Removes everything of an owner's, keys and name too. Returns how many links it had.

    A write by one of its keys either commits before this, or finds its key gone and is undone.
    """

    def work(conn: Connection) -> int:
        # Shared tables first: Citus refuses them after a distributed one in some transactions.
        known = conn.execute("DELETE FROM snip.api_keys WHERE owner = %s", [owner_id]).rowcount
        set_name(conn, owner_id, None)
        # Creating the row waits for an owner's very first write too.
        owner = lock_owners(conn, [owner_id], create=bool(known)).get(owner_id)
        if not owner and not known:
            raise SnipError("not_found", f"There is no owner {owner_id}.")
        for table in OWNER_TABLES:
            conn.execute(f"DELETE FROM snip.{table} WHERE {owner_sql(owner_id)}")
        return owner.links if owner else 0

    links = snip.database.write(work, patient=True)
    drop_owner_indexes(snip, owner_id)
    return links
