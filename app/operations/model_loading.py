"""Loads a server's models aside, so that a slow or failing load holds up no request for long."""

import logging
import threading
import time
from dataclasses import dataclass, field

from app.embedding.encoder import Encoder, load_encoder
from app.errors import SnipError
from app.settings import Settings

log = logging.getLogger(__name__)

# Long enough for a model that is in the cache, but not for a download.
_PATIENCE_SECONDS = 15.0
_FIRST_PAUSE_SECONDS = 2.0
_LONGEST_PAUSE_SECONDS = 120.0


@dataclass
class _Load:
    wait_until: float
    settled: threading.Event = field(default_factory=threading.Event)
    loaded: bool = False
    problem: str = "The model is still loading."


class ModelLoader:
    """Each model has one thread that tries, with growing pauses, until it has loaded."""

    def __init__(self) -> None:
        self._loads: dict[tuple[str, str | None], _Load] = {}
        self._lock = threading.Lock()

    def begin(self, settings: Settings, name: str, revision: str | None) -> _Load:
        with self._lock:
            if (name, revision) not in self._loads:
                load = self._loads[name, revision] = _Load(time.monotonic() + _PATIENCE_SECONDS)
                arguments = load, settings, name, revision
                threading.Thread(None, _keep_trying, "snip-model", arguments, daemon=True).start()
            return self._loads[name, revision]

    def __call__(self, settings: Settings, name: str, revision: str | None) -> Encoder:
        load = self.begin(settings, name, revision)
        load.settled.wait(max(0, load.wait_until - time.monotonic()))
        if not load.loaded:
            raise SnipError("model_unavailable", load.problem)
        return load_encoder(settings, name, revision)


def _keep_trying(load: _Load, settings: Settings, name: str, revision: str | None) -> None:
    pause = _FIRST_PAUSE_SECONDS
    while True:
        try:
            load_encoder(settings, name, revision).encode_queries(["warm up"])
            load.loaded = True
            return
        except SnipError as error:
            load.problem = error.message
            log.error("searching by words alone until the model loads: %s", error)
        finally:
            load.settled.set()
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
