"""A server's background thread, which drains the backlog."""

import logging
import threading

from app.context import Snip
from app.errors import SnipError
from app.upkeep.embedding import embed_available
from app.vectors.models import current_models

log = logging.getLogger(__name__)

_IDLE_SECONDS = 1.0


class Background:
    def __init__(self, snip: Snip) -> None:
        self._snip = snip
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="snip-background", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(5)

    def _run(self) -> None:
        while not self._stopping.wait(_IDLE_SECONDS):
            try:
                for model in current_models(self._snip):
                    for _ in embed_available(self._snip, model):
                        if self._stopping.is_set():
                            return
            except SnipError as error:
                log.warning("background work has paused: %s", error)
