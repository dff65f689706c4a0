"""How long each step of a search took."""

from time import perf_counter


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self.plan: str | None = None
        self.fell_back = False
        self._last = perf_counter()

    def lap(self, step: str) -> None:
        """Counts the time since the last lap towards `step`."""
        now = perf_counter()
        self.seconds[step] = self.seconds.get(step, 0) + now - self._last
        self._last = now

    def milliseconds(self) -> dict[str, float]:
        steps = self.seconds | {"total": sum(self.seconds.values())}
        return {step: round(seconds * 1000, 3) for step, seconds in steps.items()}
