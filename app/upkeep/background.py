"""A server's background work. Each duty has a thread, so that a long one stalls no other."""

import logging
import threading
import uuid
from collections.abc import Callable

from app.context import Snip
from app.database.jobs import lease
from app.embedding.encoder import release_encoder
from app.errors import SnipError
from app.indexes.upkeep import mend_indexes
from app.upkeep.embedding import embed_available
from app.upkeep.retiring import purge_retired
from app.upkeep.switching import FOLLOW_SECONDS, LOADING_JOB
from app.vectors.models import current_models, encoder_for

log = logging.getLogger(__name__)

_BACKLOG_SECONDS = 1.0
_INDEX_SECONDS = 5.0
_LONGEST_BACK_OFF = 64  # times a duty's usual pause
_STOP_SECONDS = 2.0


class Background:
    """With SNIP_BACKGROUND_WORK off, it only follows the model."""

    def __init__(self, snip: Snip) -> None:
        self._snip = snip
        self._stopping = threading.Event()
        self._loaded: set[tuple[str, str | None]] = set()
        self._preloaded: int | None = None
        duties = [("models", self._follow_models, FOLLOW_SECONDS)]
        if snip.settings.background_work:
            duties += [
                ("backlog", self._drain_backlog, _BACKLOG_SECONDS),
                ("indexes", self._tidy, _INDEX_SECONDS),
            ]
        self._threads = [
            threading.Thread(target=self._repeat, args=duty, name=f"snip-{duty[0]}", daemon=True)
            for duty in duties
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """A build is not waited for: Postgres finishes it, and the next process takes it."""
        self._stopping.set()
        for thread in self._threads:
            thread.join(_STOP_SECONDS)

    def _repeat(self, name: str, duty: Callable[[], None], seconds: float) -> None:
        back_off = 1
        while not self._stopping.wait(seconds * back_off):
            back_off = min(2 * back_off, _LONGEST_BACK_OFF)
            try:
                duty()
                back_off = 1
            except SnipError as error:
                log.warning("background work on the %s has paused: %s", name, error)
                if error.code in ("database_unavailable", "overloaded"):
                    back_off = min(back_off, 2)  # trying again costs nothing
            except Exception:
                log.exception("background work on the %s has failed", name)

    def _drain_backlog(self) -> None:
        """The next model's is left to the switch, so that stopping that stops its work."""
        for _ in embed_available(self._snip, current_models(self._snip)[0]):
            if self._stopping.is_set():
                return

    def _follow_models(self) -> None:
        """Loads the next model before any search needs it, and frees the old one afterwards."""
        models = [model for model in current_models(self._snip) if model.revision]
        in_use = {(model.name, model.revision) for model in models}
        if self._snip.last_encoder:
            _, encoder = self._snip.last_encoder
            self._loaded.add((encoder.name, encoder.revision))
        if not models:
            return
        # Each time, because a search that began before the switch may load the old one again.
        for name, revision in self._loaded - in_use:
            release_encoder(name, revision)
        for model in models:
            if model.state == "active":
                self._snip.last_encoder = model.id, encoder_for(self._snip, model)
            elif model.id != self._preloaded:
                with lease(self._snip.database, f"{LOADING_JOB} {uuid.uuid4().hex}"):
                    encoder_for(self._snip, model).encode_queries(["warm up"])
                self._preloaded = model.id
            self._loaded.add((model.name, model.revision))

    def _tidy(self) -> None:
        purge_retired(self._snip, wait=False)
        mend_indexes(self._snip, wait=False)
