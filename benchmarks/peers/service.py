"""A peer behind FastAPI and uvicorn, with sentence-transformers.

python -m benchmarks.peers.service NAME LOCATION MODEL PORT
"""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any

import orjson
import uvicorn
from fastapi import FastAPI, Response

from benchmarks.peers.interface import Peer, Vectors


def open_peer(name: str, location: str) -> Peer:
    """Imports only the peer that is asked for, so that neither pays for the other."""
    if name == "LanceDB":
        os.environ["LANCEDB_LOG"] = "error"  # or it spends time on a warning for every query
        from benchmarks.peers.lance import Lance

        return Lance(location)
    from benchmarks.peers.recipe import Recipe

    return Recipe(location)


def reference_encoder(model: str) -> Callable[[Any], Vectors]:
    from sentence_transformers import SentenceTransformer

    loaded = SentenceTransformer(model, device="cpu", local_files_only=True)
    return lambda texts: loaded.encode(texts, normalize_embeddings=True, show_progress_bar=False)


def main(name: str, location: str, model: str, port: str) -> None:
    peer, encode = open_peer(name, location), reference_encoder(model)
    # One query already uses every core, and several at once are slower than one after another.
    encoding = threading.Lock()
    app = FastAPI()

    @app.get("/v1/search")
    def search(q: str, owner_id: int, effort: int = peer.efforts[0]) -> Response:
        with encoding:
            vector = encode(q)
        body = orjson.dumps({"hits": peer.hybrid(owner_id, q, vector, effort)})
        return Response(body, media_type="application/json")

    uvicorn.run(app, port=int(port), log_level="warning", access_log=False, timeout_keep_alive=600)


if __name__ == "__main__":
    main(*sys.argv[1:])
