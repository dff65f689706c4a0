"""Removes what a retired model leaves behind. Searches under way keep their snapshot of it."""

import math

from app.context import Snip
from app.database.connection import id_array, owner_sql
from app.database.jobs import lease
from app.indexes.upkeep import mend_indexes
from app.owners.owner import lock_owners
from app.upkeep.sweeping import link_ranges, wait_for_writers


def _retired(snip: Snip) -> list[int]:
    with snip.database.transaction(snapshot=True) as conn:
        rows = conn.execute("SELECT id FROM snip.models WHERE state = 'retired'").fetchall()
    return [row[0] for row in rows]


def purge_retired(snip: Snip, *, wait: bool = True) -> None:
    """A model's row goes last, so that an interrupted purge is seen and taken up again."""
    if not _retired(snip):
        return
    with lease(snip.database, "model purge", math.inf if wait else 0) as is_ours:
        if not is_ours or not (retired := _retired(snip)):
            return
        wait_for_writers(snip)
        mend_indexes(snip, state="retired")
        models = id_array(retired)
        for owner_id, first, end in link_ranges(snip):
            these = f"{owner_sql(owner_id)} AND model_id = ANY({models})"
            with snip.database.transaction(patient=True) as conn:
                lock_owners(conn, [owner_id])
                # A worker stores nothing once its task has gone, so no vector comes back.
                for table in "backlog", "passages":
                    conn.execute(
                        f"DELETE FROM snip.{table} WHERE {these}"
                        f" AND link_id >= {first} AND link_id < {end}"
                    )
                conn.execute(f"DELETE FROM snip.vector_sets WHERE {these}")
        with snip.database.transaction() as conn:
            conn.execute(f"DELETE FROM snip.models WHERE id = ANY({models})")
