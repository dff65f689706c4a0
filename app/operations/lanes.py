"""Admission: how many requests of a kind run at once, and whose turn is next."""

import asyncio
from collections import deque
from collections.abc import Hashable

from app.errors import SnipError
from app.settings import Settings

_Turn = asyncio.Future[bool]  # False if the request is turned away


class Lane:
    """Tenants take turns, and none may hold more than its share of the slots.

    For one event loop. A full queue turns away the newest request of the tenant with the most.
    """

    def __init__(self, slots: int, share: int, most_waiting: int, patience: float) -> None:
        self.slots = self._free = slots
        self._share, self._most_waiting, self._patience = share, most_waiting, patience
        self._running: dict[Hashable, int] = {}
        self._queues: dict[Hashable, deque[_Turn]] = {}  # in the order of their turns
        self._waiting = 0

    async def enter(self, tenant: Hashable) -> None:
        if self._free and self._running.get(tenant, 0) < self._share:
            self._take(tenant)
            return
        loop = asyncio.get_running_loop()
        turn: _Turn = loop.create_future()
        self._queues.setdefault(tenant, deque()).append(turn)
        self._waiting += 1
        if self._waiting > self._most_waiting:
            most = max(self._queues, key=lambda other: (len(self._queues[other]), other == tenant))
            self._answer(most, self._queues[most][-1], admitted=False)
        timer = loop.call_later(self._patience, lambda: self._answer(tenant, turn, admitted=False))
        try:
            admitted = await asyncio.shield(turn)
        except asyncio.CancelledError:
            self._answer(tenant, turn, admitted=False)
            if turn.result():
                self.leave(tenant)
            raise
        finally:
            timer.cancel()
        if not admitted:
            raise SnipError("overloaded", "Too many requests are waiting. Try again shortly.")

    def leave(self, tenant: Hashable) -> None:
        self._free += 1
        if running := self._running.pop(tenant) - 1:
            self._running[tenant] = running
        for other, queue in self._queues.items():
            if self._running.get(other, 0) < self._share:
                self._queues[other] = self._queues.pop(other)
                self._take(other)
                self._answer(other, queue[0], admitted=True)
                return

    def _take(self, tenant: Hashable) -> None:
        self._free -= 1
        self._running[tenant] = self._running.get(tenant, 0) + 1

    def _answer(self, tenant: Hashable, turn: _Turn, *, admitted: bool) -> None:
        if turn.done():
            return
        self._queues[tenant].remove(turn)
        if not self._queues[tenant]:
            del self._queues[tenant]
        self._waiting -= 1
        turn.set_result(admitted)


class Lanes:
    """Writes of both sizes together hold half of the connections at most; searches get the rest."""

    def __init__(self, settings: Settings) -> None:
        pool, waiting = settings.pool_size, settings.max_waiting
        patience = settings.statement_timeout
        writes = max(1, pool * 3 // 8)
        self.reads = Lane(pool, max(1, pool * 3 // 4), waiting, patience)
        self.writes = Lane(writes, max(1, writes // 2), waiting, 3 * patience)
        self.large_writes = Lane(max(1, pool // 8), 1, waiting, 3 * patience)
        # Open to anyone, so they must not be able to use up the pool.
        self.probes = Lane(2, 1, 64, patience)
        self.key_checks = Lane(4, 2, max(waiting, 256), patience)

    @property
    def slots(self) -> int:
        return sum(lane.slots for lane in vars(self).values())
