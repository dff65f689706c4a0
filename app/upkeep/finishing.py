"""What a load needs besides storing: the vectors, and then the indexes."""

from collections import deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

from app.context import Snip
from app.indexes.upkeep import settle
from app.links.reading import owners_with_links
from app.progress import Progress
from app.upkeep.embedding import count_pending, drain, embed_available, models_with_backlog
from app.vectors.models import encoder_for

_POLL_SECONDS = 0.25


@contextmanager
def embedding_meanwhile(snip: Snip, owner_ids: Collection[int]) -> Iterator[None]:
    """Storing keeps one core busy, and this gives the others to the encoder."""
    stop = Event()

    def embed() -> None:
        with suppress(Exception):  # `finish_vectors` meets it again, once all is stored
            while not stop.wait(_POLL_SECONDS):
                for model in models_with_backlog(snip, owner_ids):
                    encoder_for(snip, model)  # before any claim: a first load may outlast a lease
                    deque(embed_available(snip, model, owner_ids, stop), maxlen=0)

    thread = Thread(target=embed, name="snip-meanwhile")
    thread.start()
    try:
        yield
    finally:
        stop.set()
    thread.join()


def finish_vectors(snip: Snip, owner_ids: Collection[int] | None, progress: Progress) -> int:
    """Embeds and indexes what waits for these owners, or for all. Returns how many links."""
    with progress("Embedding", count_pending(snip, owner_ids)) as advance:
        embedded = drain(snip, owner_ids, advance, every_model=owner_ids is None)
    if owner_ids is None:
        with snip.database.transaction(snapshot=True) as conn:
            owner_ids = owners_with_links(conn)
    with progress("Indexing", None):
        settle(snip, owner_ids)
    return embedded
