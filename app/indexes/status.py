"""What an operator sees of the indexes."""

from collections.abc import Collection

from pydantic import BaseModel

from app.context import Snip
from app.indexes.catalogue import index_bytes, read_builds
from app.indexes.survey import survey
from app.vectors.nearest import choose_plan

_PROBLEMS = {
    "invalid": "has an invalid index, left by an interrupted build",
    "missing": "lacks its index",
    "outdated": "has an index that no longer suits it",
    "surplus": "has an index that is not needed",
    "unrecorded": "is not searched by the index that it has",
}


class IndexStatus(BaseModel):
    owner_id: int
    vectors: int
    plan: str
    choice: str  # "auto", "none" or a kind
    candidates: int | None
    index_bytes: int
    state: str  # "ready", "building" or a problem
    phase: str | None  # of a build
    progress: float | None  # of that phase, from 0 to 1


def index_status(
    snip: Snip, owner_ids: Collection[int] | None = None, *, small_too: bool = True
) -> list[IndexStatus]:
    standings = survey(snip, owner_ids, small_too=small_too)
    statuses = []
    with snip.database.transaction(patient=True) as conn:
        builds = {build.name: build for build in read_builds(conn)}
        for standing in standings:
            names = [index.name for index in standing.indexes]
            build = next((builds[name] for name in names if name in builds), None)
            status = IndexStatus(
                owner_id=standing.vectors.owner_id,
                vectors=standing.vectors.vectors,
                plan=choose_plan(standing.vectors),
                choice=standing.choice or "auto",
                candidates=standing.vectors.candidates,
                index_bytes=sum(index_bytes(conn, name) for name in names),
                state="building" if build else standing.problem or "ready",
                phase=build.phase if build else None,
                progress=build.done if build else None,
            )
            statuses.append(status)
    return statuses


def index_faults(snip: Snip) -> list[tuple[int, str]]:
    """Each owner that `mend_indexes` would work on, and why. A running build is no fault."""
    return [
        (status.owner_id, f"Owner {status.owner_id} {_PROBLEMS[status.state]}.")
        for status in index_status(snip, small_too=False)
        if status.state in _PROBLEMS
    ]
