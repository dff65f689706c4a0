"""The doctor's check of the schema's own indexes, and of owners' vector indexes."""

from collections.abc import Iterator

from app.context import Snip
from app.indexes.building import drop_index
from app.indexes.status import index_faults
from app.indexes.survey import survey
from app.indexes.upkeep import mend_indexes
from app.operations.findings import Finding, finding

# The migrations' indexes that enforce nothing, and so can be lost without any error.
PLAIN_INDEXES = {
    "api_keys_owner": "snip.api_keys (owner)",
    "links_created": "snip.links (owner_id, created_at, id)",
    "links_words": "snip.links USING gin (owner_id, words)",
    "backlog_order": "snip.backlog (model_id, priority, available_at, owner_id, link_id)",
}


def _lost_indexes(snip: Snip) -> list[str]:
    with snip.database.transaction(snapshot=True) as conn:
        valid = conn.execute(
            "SELECT relname FROM pg_class JOIN pg_index ON indexrelid = oid"
            " WHERE relnamespace = 'snip'::regnamespace AND indisvalid"
        )
        return sorted(PLAIN_INDEXES.keys() - {row[0] for row in valid})


def check_indexes(snip: Snip) -> Iterator[Finding]:
    for name in _lost_indexes(snip):
        yield finding("indexes", "fault", f"The index {name} is missing or invalid.")
    # One that an owner has just grown into is only due; one that searches count on is lost.
    broken = [
        standing.vectors.owner_id
        for standing in survey(snip)
        if standing.problem == "invalid" or (standing.vectors.own_index and not standing.indexes)
    ]
    for owner_id, sentence in index_faults(snip):
        yield finding("indexes", "fault" if owner_id in broken else "advice", sentence)


def repair_indexes(snip: Snip) -> None:
    for name in _lost_indexes(snip):
        drop_index(snip, name)
        with snip.database.session() as conn:
            conn.execute(f"CREATE INDEX CONCURRENTLY {name} ON {PLAIN_INDEXES[name]}")
    mend_indexes(snip)
