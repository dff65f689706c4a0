"""Whether all that is derived from an owner's links agrees with them, and making it so."""

from app.context import Snip
from app.database.connection import Connection, owner_sql
from app.links.reading import link_batches
from app.links.reanalysis import reanalyse
from app.operations.keyword_audit import KeywordAudit
from app.operations.vector_audit import VectorAudit
from app.owners.owner import lock_owners, read_owner
from app.progress import Advance, no_advance
from app.text.folding import DEFAULT_LANGUAGE, LANGUAGES
from app.upkeep.owners import OWNER_TABLES

_KEYWORD_CHECKS = {"words", "postings", "statistics"}


def owners_with_rows(snip: Snip) -> list[int]:
    """From every table, as the damage may be that an owner's own row is missing."""
    select = " UNION ".join(f"SELECT DISTINCT owner_id FROM snip.{table}" for table in OWNER_TABLES)
    with snip.database.transaction(
        snapshot=True, patient=True, settings="SET LOCAL enable_seqscan = on;"
    ) as conn:
        return sorted(row[0] for row in conn.execute(select))


def disagreements(snip: Snip, owner_id: int, advance: Advance = no_advance) -> dict[str, str]:
    """By the name of the check. It reads one snapshot, so writes neither wait nor mislead it."""
    with snip.database.transaction(snapshot=True, patient=True) as conn:
        owner = read_owner(conn, owner_id)
        if owner.language not in LANGUAGES:
            return {"words": f"its language, {owner.language!r}, is unknown"}
        keywords, vectors = KeywordAudit(conn, owner), VectorAudit(conn, owner_id, repair=False)
        for rows in link_batches(conn, owner_id):
            keywords.add(rows)
            vectors.add(rows)
            advance(len(rows))
        return keywords.finish() | vectors.finish()


def repair_owner(snip: Snip, owner_id: int, problems: dict[str, str]) -> None:
    """In one transaction, and without changing a link. The owner's writes wait meanwhile."""

    def work(conn: Connection) -> None:
        owner = lock_owners(conn, [owner_id], create=True)[owner_id]
        if problems.keys() & _KEYWORD_CHECKS:
            [(first_free,)] = conn.execute(
                f"SELECT coalesce(max(id) + 1, 0) FROM snip.links WHERE {owner_sql(owner_id)}"
            )
            owner.next_link_id = max(owner.next_link_id, first_free)
            if owner.language not in LANGUAGES:
                owner.language = DEFAULT_LANGUAGE
            reanalyse(conn, owner)
        audit = VectorAudit(conn, owner_id, repair=True)
        for rows in link_batches(conn, owner_id):
            audit.add(rows)
        audit.finish()

    snip.database.write(work, patient=True)
