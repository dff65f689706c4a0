"""Every system's ingest over the same span: from opening the file to fully searchable.

Models are loaded and warm before the clock starts.
"""

import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from app.context import Snip
from app.embedding.encoder import Encoder
from app.ingest.pipeline import IngestOptions, ingest
from app.ingest.sources import Source
from app.links.model import LinkInput
from benchmarks.comparison.systems import PEERS, SNIP, peer_location
from benchmarks.comparison.workload import read_links, rows_of, text_of
from benchmarks.peers.service import open_peer, reference_encoder

_OWNER = 1


def ingest_rates(snip: Snip, encoder: Encoder, links: Sequence[LinkInput]) -> dict[str, float]:
    """Links a second, into the empty database of `snip`."""
    reference = reference_encoder(snip.settings.model)
    texts = list(map(text_of, links))
    reference(texts[:32])
    encoder.encode_documents(texts[:32])

    def rate(work: Callable[[], object]) -> float:
        began = time.perf_counter()
        work()
        return len(links) / (time.perf_counter() - began)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "links.jsonl")
        path.write_text("".join(f"{link.model_dump_json(exclude_none=True)}\n" for link in links))

        def into_snip() -> None:
            report = ingest(lambda: snip, [Source(path.name, path)], IngestOptions(_OWNER))
            assert report.created == len(links)

        # Before and after, as the machine's own speed drifts by more than the difference.
        bare = partial(encoder.encode_documents, texts)
        before, ours, after = rate(bare), rate(into_snip), rate(bare)
        rates = {SNIP: ours, "bare": (before + after) / 2}
        for name in PEERS:
            peer = open_peer(name, peer_location(name, snip, Path(folder)))

            def into_peer(peer=peer) -> None:
                rows = rows_of({_OWNER: read_links(path)})
                peer.load(rows, reference([row.text for row in rows]))

            rates[name] = rate(into_peer)
    return rates
