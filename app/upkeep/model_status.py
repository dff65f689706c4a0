"""What an operator sees of the models."""

from pydantic import BaseModel

from app.context import Snip
from app.database.jobs import is_running
from app.upkeep.switching import SWITCH_JOB
from app.vectors import backlog
from app.vectors.models import current_models


class ModelStatus(BaseModel):
    name: str
    state: str  # "active", or for the next one "switching" or "paused"
    revision: str | None
    dimensions: int | None
    vectors: int
    backlog: int


def model_status(snip: Snip) -> list[ModelStatus]:
    """The model in use, then that of an unfinished switch."""
    models = current_models(snip)
    total = "SELECT coalesce(sum(vectors), 0) FROM snip.vector_sets WHERE model_id = %s"
    with snip.database.transaction(snapshot=True, patient=True) as conn:
        switch = "switching" if is_running(conn, SWITCH_JOB) else "paused"
        return [
            ModelStatus(
                name=model.name,
                state=switch if model.state == "next" else model.state,
                revision=model.revision,
                dimensions=model.dimensions,
                vectors=conn.execute(total, [model.id]).fetchall()[0][0],
                backlog=backlog.count(conn, model.id),
            )
            for model in models
        ]
