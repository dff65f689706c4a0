"""Chooses the relevance gate's threshold from questions with and without an answer."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from psycopg.types.json import Jsonb
from pydantic import BaseModel

from app.context import Snip
from app.database.connection import Connection, owner_sql
from app.errors import SnipError
from app.evaluation.judged import Question
from app.evaluation.scoring import ask
from app.owners.owner import lock_owners
from app.progress import Advance, no_advance
from app.search.gate import DEFAULT_THRESHOLD
from app.vectors.models import current_models

_TRADE_OFF_STEPS = 9


class Choice(BaseModel):
    threshold: float
    answered: float  # the share of answerable questions that keep a right hit
    refused: float  # the share of the others that find nothing


class Calibration(BaseModel):
    answerable: list[float]  # the relevance of each question's best right hit
    unanswerable: list[float]  # and of each other question's best hit
    missed: list[str]  # answerable, but with no right hit on the first page whatever the gate
    trade_off: list[Choice]
    default: Choice
    best: Choice


def weigh(answerable: list[float], unanswerable: list[float], missed: list[str]) -> Calibration:
    with_answer, without = np.array(answerable), np.array(unanswerable)

    def choice(threshold: float) -> Choice:
        return Choice(
            threshold=round(threshold, 4),
            answered=float(np.mean(with_answer >= threshold)),
            refused=float(np.mean(without < threshold)),
        )

    scores = sorted({*answerable, *unanswerable})
    # Halfway between two scores leaves the most room on both sides.
    between = [(low + high) / 2 for low, high in pairwise(scores)]
    best = max(
        map(choice, [DEFAULT_THRESHOLD, *between]),
        key=lambda c: (round(c.answered + c.refused, 9), c.answered),
    )
    steps = np.unique(np.quantile(between or scores, np.linspace(0, 1, _TRADE_OFF_STEPS)))
    return Calibration(
        answerable=sorted(answerable),
        unanswerable=sorted(unanswerable),
        missed=missed,
        trade_off=list(map(choice, steps.tolist())),
        default=choice(DEFAULT_THRESHOLD),
        best=best,
    )


def calibrate(
    snip: Snip,
    owner_id: int,
    questions: Sequence[Question],
    advance: Advance = no_advance,
) -> Calibration:
    answerable: list[float] = []
    unanswerable: list[float] = []
    missed = []
    for text, right in questions:
        answer = ask(snip, owner_id, text, min_similarity=-1, explain=True)
        if answer.vectors_pending:
            raise SnipError("conflict", "Some links have no vectors yet. Run `snip embed` first.")
        scores = [
            hit.explain.relevance
            for hit in answer.hits
            if hit.explain and hit.explain.relevance is not None
            if not right or hit.code in right
        ]
        if scores:
            (answerable if right else unanswerable).append(max(scores))
        elif right:
            missed.append(text)
        advance(1)
    if not answerable or not unanswerable:
        raise SnipError(
            "invalid_file",
            "Both kinds of question are needed: some whose code is among their first 10 hits,"
            " and some with an empty code, which nothing answers.",
        )
    return weigh(answerable, unanswerable, missed)


def store_threshold(snip: Snip, threshold: float | None, owner_id: int | None) -> None:
    """For one owner or else for all, with the active model. None goes back to the default."""
    model = current_models(snip)[0]

    def for_model(conn: Connection) -> None:
        conn.execute(
            "UPDATE snip.models SET gate = jsonb_strip_nulls(coalesce(gate, '{}') || %s)"
            " WHERE id = %s",
            [Jsonb({"threshold": threshold}), model.id],
        )

    def for_owner(conn: Connection) -> None:
        assert owner_id is not None
        lock_owners(conn, [owner_id])
        stored = conn.execute(
            f"UPDATE snip.vector_sets SET gate = %s WHERE {owner_sql(owner_id)} AND model_id = %s",
            [None if threshold is None else Jsonb({"threshold": threshold}), model.id],
        )
        if not stored.rowcount:
            raise SnipError("not_found", f"Owner {owner_id} has no links with vectors.")

    snip.database.write(for_model if owner_id is None else for_owner)
