"""Each key's rate limit, in memory that the workers of one server share."""

import mmap
import struct
import time
from pathlib import Path

_SLOT = struct.Struct("Qd")  # a key's id, and the moment when it will have its whole burst again
_SLOTS = 1 << 16
_PROBES = 8
_BYTES = _SLOT.size * (_SLOTS + _PROBES)


class RateLimits:
    """The generic cell rate algorithm, with a burst of one second's requests.

    There is no lock: two workers that count in the same microsecond let one extra request in.
    """

    def __init__(self, shared_folder: Path | None = None) -> None:
        if shared_folder is None:
            self._table = mmap.mmap(-1, _BYTES)
            return
        with (shared_folder / "rate-limits").open("a+b") as file:
            file.truncate(_BYTES)
            self._table = mmap.mmap(file.fileno(), _BYTES)

    def wait_for(self, key_id: str, rate: float) -> float:
        """Counts a request and returns 0, or returns the seconds until one would be let in."""
        number, now = int(key_id, 16), time.monotonic()
        place, rested_at = self._find(number)
        rested_at = max(rested_at, now) + 1 / rate
        wait = rested_at - now - max(1, 1 / rate)
        if wait > 1e-6:
            return wait
        _SLOT.pack_into(self._table, place, number, rested_at)
        return 0

    def _find(self, number: int) -> tuple[int, float]:
        """The key's own slot, or else the one nearby that has been out of use the longest."""
        others = []
        for slot in range(number % _SLOTS, number % _SLOTS + _PROBES):
            holder, rested_at = _SLOT.unpack_from(self._table, slot * _SLOT.size)
            if holder == number:
                return slot * _SLOT.size, rested_at
            others.append((rested_at, slot))
        return min(others)[1] * _SLOT.size, 0
