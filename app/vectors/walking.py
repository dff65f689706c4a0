"""The plans that take their candidates from an owner's own index."""

import math

import numpy as np

from app.vectors.crowds import crowds_within, members_sql, outside_sql, unpacked
from app.vectors.kinds import DEFAULT_KIND, KINDS
from app.vectors.scoring import DISTANCE, HAMMING, SAME_SCORE, Rows, Scorer, mean_and_deviation
from app.vectors.sets import OwnIndex

_DEVIATIONS = 2.3  # by which signs may understate a similarity
_LEAST_BAR = 0.37  # a graph loses its way to a query that is near to nothing
_NEAREST_CROWDS = 8  # each one fills a page, so the rest cannot matter


def walk(scorer: Scorer, index: OwnIndex, rows: int) -> Rows:
    """Up to `rows` scored passages. Fewer do not prove that there are no more."""
    kind, walked = KINDS[index.kind], round(rows / scorer.share)
    if settings := kind.scan_settings(scorer.vectors.vectors, walked):
        scorer.conn.execute(settings)
    # The walk is bounded: if what the filter keeps lies far from the query, a scan is the way.
    [found] = scorer.score(
        f"""SELECT link_id, number, ({HAMMING})::int2 AS signs, {DISTANCE} AS distance FROM (
            SELECT link_id, number, bits, embedding
            {scorer.source}{outside_sql(unpacked(index.crowds))}
            ORDER BY {kind.distance("%(vector)b")} LIMIT {2 * walked}) AS near
        WHERE true{scorer.restriction} LIMIT {rows}""",
        **scorer.parameters,
    )
    return found


def is_enough(scorer: Scorer, index: OwnIndex, found: Rows, depth: int) -> bool:
    """Whether a walk's candidates are likely to hold the nearest links."""
    if len(set(found.links)) < depth:
        return False  # a few links' passages took all the places
    if index.kind != DEFAULT_KIND:
        return True
    if not scorer.is_like_its_signs():
        return False
    # With some models signs err more than is usual, or to one side.
    mean, deviation = mean_and_deviation(found.similarities - np.cos(found.signs * scorer.angle))
    reach = max(found.signs.tolist())
    hope = math.cos(reach * scorer.angle) + mean + _DEVIATIONS * deviation
    return scorer.bar() > max(hope, _LEAST_BAR) and scorer.is_out_of_the_running(reach)


def score_crowds(scorer: Scorer, index: OwnIndex, found: Rows, copies: int) -> bool:
    """Scores some members of those that the walk would have come to, if the index held them.

    False if a crowd's members share their signs but not their vector, so that the rest matter too.
    """
    if not index.crowds:
        return True
    near = crowds_within(unpacked(index.crowds), scorer.vector, found.signs.max())
    where = scorer.vectors.where + scorer.restriction
    selects = [
        scorer.each_of(members_sql(crowd, where, copies))
        for crowd in near[: None if scorer.restriction else _NEAREST_CROWDS]
    ]
    crowds = scorer.score(*selects, **scorer.parameters) if selects else []
    return all(np.ptp(each.similarities) <= SAME_SCORE for each in crowds if each.links)
