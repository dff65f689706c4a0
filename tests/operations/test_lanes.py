import asyncio
from collections import Counter

import pytest

from app.errors import SnipError
from app.operations.lanes import Lane
from app.operations.rate_limits import RateLimits


def served(lane, tenants):
    """Who ran, in order, and who was turned away, if all arrive at once."""
    ran, shed = [], []

    async def request(tenant):
        try:
            await lane.enter(tenant)
        except SnipError:
            shed.append(tenant)
            return
        ran.append(tenant)
        await asyncio.sleep(0)
        lane.leave(tenant)

    async def everyone():
        await asyncio.gather(*map(request, tenants))

    asyncio.run(everyone())
    return "".join(ran), Counter(shed)


def test_tenants_take_turns():
    assert served(Lane(1, 1, 99, 60), "aaaaabbc") == ("aabcabaa", {})


def test_a_tenant_cannot_hold_every_slot():
    assert served(Lane(3, 2, 0, 60), "aaaab") == ("aab", {"a": 2})


def test_a_full_queue_sheds_from_its_longest_tenant():
    assert served(Lane(1, 1, 4, 60), "aaaaaaabc") == ("aabca", {"a": 4})


def test_waiting_ends_and_leaks_no_slot():
    async def scenario():
        lane = Lane(1, 1, 9, 0.01)
        await lane.enter("a")
        with pytest.raises(SnipError, match="waiting"):
            await lane.enter("b")
        for is_admitted in False, True:
            waiter = asyncio.create_task(lane.enter("c"))
            await asyncio.sleep(0)
            if is_admitted:
                lane.leave("a")
            waiter.cancel()
            await asyncio.wait([waiter])
        await lane.enter("d")

    asyncio.run(scenario())


def test_a_rate_allows_a_seconds_burst_and_then_its_pace(monkeypatch, tmp_path):
    clock = [1000.0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    one, other = RateLimits(tmp_path), RateLimits(tmp_path)
    waits = [limits.wait_for("00000000abcd", 4) for limits in (one, other) * 3]
    assert waits == [0, 0, 0, 0, 0.25, 0.25]
    assert one.wait_for("00000001abcd", 4) == 0  # it hashes to the same place
    clock[0] += 0.25
    assert [one.wait_for("00000000abcd", 4) for _ in range(2)] == [0, 0.25]
    assert [one.wait_for("000000000001", 0.1) for _ in range(2)] == [0, 10]
