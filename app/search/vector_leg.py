"""The vector leg of one search, with the gate that judges what it finds."""

from collections.abc import Mapping, Sequence

import numpy as np

from app.context import Snip
from app.database.connection import Connection
from app.database.masks import Mask
from app.links.row import LinkRow
from app.search.evidence import Reading
from app.search.gate import DEFAULT_THRESHOLD, Gate
from app.search.hits import Similarities
from app.search.ranking import VectorLeg
from app.search.request import SearchOptions
from app.search.state import State
from app.search.stopwatch import Stopwatch
from app.text.passages import is_long
from app.vectors.nearest import Nearest, nearest
from app.vectors.passages import read_vectors
from app.vectors.scoring import Allowed, Vector
from app.vectors.signs import sign_cache


def vector_leg(
    snip: Snip,
    conn: Connection,
    state: State,
    vector: Vector,
    scope: Mask | None,
    options: SearchOptions,
    reading: Reading,
    watch: Stopwatch,
) -> VectorLeg:
    links = state.owner.links if scope is None else int(np.count_nonzero(scope))
    allowed = None if scope is None else Allowed(scope, links / state.owner.links)
    cache = sign_cache(snip.settings.signs_megabytes)

    def run(depth: int, also: Sequence[int]) -> Nearest:
        found = nearest(
            conn,
            state.vectors,
            vector,
            depth,
            cache=cache,
            allowed=allowed,
            also=also,
            exact=options.exact,
        )
        watch.lap("vector")
        watch.plan = watch.plan or found.plan
        watch.fell_back |= found.fell_back
        return found

    chosen = (state.model.gate or {}) | (state.owner_gate or {})
    gate = Gate(
        min(links, state.owner.links),
        reading._replace(illegible=reading.illegible and not state.scale.multilingual),
        chosen.get("threshold", DEFAULT_THRESHOLD),
        options.min_similarity,
        words_count=options.mode == "hybrid",
    )
    return VectorLeg(run, state.scale, gate)


def passage_similarities(
    conn: Connection, state: State, rows: Mapping[int, LinkRow], vector: Vector | None
) -> dict[int, Similarities]:
    long_links = [link for link, row in rows.items() if is_long(row.notes)]
    if vector is None or not long_links:
        return {}
    stored = read_vectors(conn, state.owner.id, state.model.id, long_links)
    return {link: vectors @ vector for link, vectors in stored.items()}
