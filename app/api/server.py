"""Runs the service on uvicorn."""

import logging
import socket
from contextlib import ExitStack

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from app.api.application import create_app
from app.context import open_snip
from app.errors import SnipError

_for_the_life_of_the_process = ExitStack()


def service() -> FastAPI:
    """One worker's application."""
    snip = _for_the_life_of_the_process.enter_context(open_snip(serving=True))
    logging.basicConfig(level=snip.settings.log_level.upper())
    return create_app(snip)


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
    config = uvicorn.Config(
        f"{__name__}:service",
        factory=True,
        workers=workers,
        access_log=False,
        log_config=None,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=25,
    )
    if workers > 1:
        Multiprocess(config, [listener]).run()
    else:
        uvicorn.Server(config).run([listener])
