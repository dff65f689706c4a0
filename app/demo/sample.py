"""A marketing agency's links. The agency, its clients and all their figures are made up."""

from pathlib import Path
from typing import NamedTuple

from app.context import Snip
from app.ingest.pipeline import IngestOptions, ingest
from app.ingest.report import Report
from app.ingest.sources import Source
from app.owners.owner import DEMO_OWNER
from app.progress import Progress, no_progress

SAMPLE = Path(__file__).with_name("sample.jsonl")


class Example(NamedTuple):
    query: str
    shows: str


EXAMPLES = (
    Example("sneakers for kids", "found by meaning, with no word in common"),
    Example("SPR-2026-DE", "an exact code comes before its look-alikes"),
    Example("newsleter cookies", "a typing mistake is corrected"),
    Example("xqzvk wrrptl", "nonsense finds nothing"),
)


def load_sample(snip: Snip, progress: Progress = no_progress) -> Report:
    """Puts edited sample links back as they were, and keeps any that were added."""
    options = IngestOptions(DEMO_OWNER, overwrite=True)
    return ingest(lambda: snip, [Source(SAMPLE.name, SAMPLE)], options, progress)
