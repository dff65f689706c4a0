"""Embeds a small write before it is answered, so that it is found by both legs at once."""

import logging
from collections.abc import Iterable, Sequence

from app.context import Snip
from app.errors import SnipError
from app.links.model import LinkFields
from app.links.writing import Written, link_ids_of
from app.text.passages import estimate_tokens
from app.upkeep.embedding import encode_batch, read_batch, store_batch
from app.vectors import backlog
from app.vectors.models import encoder_for, models_in_use

log = logging.getLogger(__name__)

_INLINE_TOKENS = 4_000


def is_small(links: Iterable[LinkFields]) -> bool:
    texts = (
        text for link in links for text in (link.title, link.notes, *(link.tags or ())) if text
    )
    return sum(map(estimate_tokens, texts)) <= _INLINE_TOKENS


def embed_written(snip: Snip, results: Sequence[Written], *, wait: bool) -> bool:
    """Whether all these links now have their vectors. If not, the backlog has them."""
    link_ids = link_ids_of(result for result in results if result.status != "skipped")
    try:
        with snip.database.transaction() as conn:
            model = models_in_use(conn, snip.settings.model)[0]
            tasks = [
                task
                for owner_id, ids in link_ids.items()
                for task in backlog.waiting(conn, owner_id, model.id, ids)
            ]
            if not tasks or not wait:
                return not tasks
            batch = read_batch(conn, tasks)
        if batch.tokens > _INLINE_TOKENS:
            return False
        store_batch(snip, tasks, encode_batch(encoder_for(snip, model), batch))
    except SnipError as error:  # the links are stored, so the write has not failed
        log.warning("left to the backlog: %s", error)
        return False
    return True
