"""Waiting for other work, and keeping some going meanwhile."""

import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager


def eventually(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.03)
    return value


@contextmanager
def repeating(steps, pause=0):
    """Calls each step with 0, 1, 2 and so on, in a thread of its own. Yields their futures.

    A step's error ends its thread, and is raised when the block ends.
    """
    done = threading.Event()

    def repeat(step):
        for number in itertools.count():
            step(number)
            if done.wait(pause):
                return

    with ThreadPoolExecutor(len(steps) or 1) as pool:
        running = [pool.submit(repeat, step) for step in steps]
        try:
            yield running
        finally:
            done.set()
        for future in running:
            future.result()
