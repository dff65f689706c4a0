"""Splits long notes into passages. The split needs no model, so it is the same for all."""

import math
import re

PASSAGE_TOKENS = 160
_LONGEST_PASSAGE = PASSAGE_TOKENS * 1.25

# From the best place to cut to the worst: paragraphs, sentences, lines, words.
_BREAKS = [
    re.compile(pattern)
    for pattern in (r"\n[^\S\n]*\n\s*", r"[.!?…]['\")”’]*\s+|[。！？।]\s*", r"\n\s*", r"\s+")
]

Span = tuple[int, int]


def estimate_tokens(text: str) -> float:
    """About 4.5 letters a token in English, and about one a token in Chinese."""
    return len(text) / 4.5 + (len(text.encode()) - len(text)) * 0.35


def is_long(notes: str) -> bool:
    """Whether the notes may make more than one passage."""
    return estimate_tokens(notes) > _LONGEST_PASSAGE


def _cut(notes: str, start: int, share: float) -> int:
    """Where a passage of about `share` tokens should end."""
    sample = notes[start : start + 5 * PASSAGE_TOKENS]
    length = int(share * len(sample) / estimate_tokens(sample))
    ideal = start + length
    for pattern in _BREAKS:
        window = pattern.finditer(notes, start + length // 2, ideal + length // 4)
        ends = [match.end() for match in window]
        if ends:
            return min(ends, key=lambda end: abs(end - ideal))
    return ideal


def split_notes(notes: str) -> list[Span]:
    """Spans of about equal size that cover the notes. Short or empty notes give one."""
    spans = []
    start, left = 0, estimate_tokens(notes)
    while left > _LONGEST_PASSAGE:
        end = _cut(notes, start, left / math.ceil(left / PASSAGE_TOKENS))
        if end >= len(notes):
            break
        text = notes[start:end]
        if not text.isspace():
            spans.append((start, start + len(text.rstrip())))
        start, left = end, left - estimate_tokens(text)
    if not spans or notes[start:].strip():
        spans.append((start, len(notes)))
    return spans
