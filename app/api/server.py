"""Runs the service on uvicorn. The slow imports are made while the model loads."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from app.context import open_snip
from app.errors import SnipError
from app.operations.logs import start_logging
from app.operations.model_loading import ModelLoader
from app.settings import load_settings
from app.vectors.models import active_encoder, current_models

if TYPE_CHECKING:
    from fastapi import FastAPI

DRAIN_SECONDS = 25
# Where the workers of one server keep their metrics and rate limits.
_SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
# A search takes the interpreter's lock some twenty times. At the usual 5 ms, one thread that is
# analysing a long note would add a tenth of a second to it.
_SWITCH_SECONDS = 0.0002

_for_the_life_of_the_process = ExitStack()


def service() -> "FastAPI":
    """One worker's application, with its model loaded or known to fail."""
    gc.disable()
    settings = load_settings()
    start_logging(settings)
    snip = _for_the_life_of_the_process.enter_context(open_snip(settings, serving=True))
    snip.load_encoder = loader = ModelLoader()
    model = current_models(snip)[0]
    loading = loader.begin(settings, model.name, model.revision)
    sys.setswitchinterval(_SWITCH_SECONDS)

    from app.api.application import create_app
    from app.text.dictionary import dictionary
    from app.text.folding import DEFAULT_LANGUAGE

    shared = os.environ.get(_SHARED_FOLDER)
    app = create_app(snip, Path(shared) if shared else None)
    dictionary(DEFAULT_LANGUAGE)
    loading.settled.wait()
    with suppress(SnipError):  # the loader has logged why
        active_encoder(snip)
    gc.freeze()  # so that a collection, which stops every search, has little to walk
    gc.enable()
    return app


def worker() -> "FastAPI":
    threading.Thread(target=_end_with_parent, name="snip-parent", daemon=True).start()
    return service()


def _end_with_parent() -> None:
    """The workers of a killed server would keep its port."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def listen(host: str, port: int) -> socket.socket:
    """Port 0 takes any free one."""
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise SnipError(
            "conflict", f"Cannot listen on {host} port {port}: {error.strerror}"
        ) from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(listener: socket.socket, workers: int = 1) -> None:
    """Returns after SIGTERM or Ctrl-C, once the requests under way are answered."""
    # uvicorn raises the signal again when it has drained, which would otherwise kill the process.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ.pop(_SHARED_FOLDER, None)
    with suppress(KeyboardInterrupt):
        app = service() if workers == 1 else f"{__name__}:worker"

        import uvicorn
        from uvicorn.supervisors import Multiprocess

        config = uvicorn.Config(
            app,
            factory=workers > 1,
            workers=workers,
            access_log=False,
            log_config=None,
            server_header=False,
            proxy_headers=False,
            http="app.api.protocol:Protocol",
            ws="none",
            timeout_keep_alive=75,  # longer than load balancers keep theirs
            timeout_graceful_shutdown=DRAIN_SECONDS,
            timeout_worker_healthcheck=30,
        )
        if workers == 1:
            uvicorn.Server(config).run([listener])
            return
        start_logging(load_settings())
        with TemporaryDirectory(prefix="snip-workers-") as os.environ[_SHARED_FOLDER]:
            Multiprocess(config, [listener]).run()
