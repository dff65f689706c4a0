import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.indexes.upkeep import choose_index
from app.operations.agreement import disagreements
from app.upkeep.embedding import drain
from app.upkeep.owners import OwnerChange, change_owner, delete_owner
from tests.operations.service import TOPICS, stale_vectors, waiting_for_locks
from tests.support.client import put
from tests.support.links import link, store
from tests.support.threads import eventually


def test_writers_to_the_same_links_neither_deadlock_nor_leave_stale_vectors(service, new_owner):
    owners = [new_owner(), new_owner()]

    def writer(seed):
        chance = random.Random(seed)
        with service.client(None) as client:
            for _ in range(12):
                owner, code, title = (chance.choice(each) for each in (owners, "ab", TOPICS))
                batch = [link(c, chance.choice(TOPICS), owner_id=o) for o in owners for c in "ab"]
                chance.shuffle(batch)
                path = f"/v1/links/{code}?owner_id={owner}"
                method, path, body = chance.choice(
                    [
                        ("PUT", path, link(code, title)),
                        ("PUT", f"{path}&wait=false", link(code, title)),
                        ("PATCH", path, {"title": title}),
                        ("DELETE", path, None),
                        ("POST", "/v1/links", {"links": batch}),
                    ]
                )
                assert client.request(method, path, json=body).status_code in (200, 202, 404)

    with ThreadPoolExecutor(12) as pool:
        list(pool.map(writer, range(12)))
    drain(service.snip, owners)
    for owner in owners:
        assert disagreements(service.snip, owner) == {}
        assert stale_vectors(service.snip, owner) == []


def test_the_highest_version_wins_in_any_order(service, new_owner):
    owner = new_owner()
    versions = random.Random(1).sample(range(30), 30)
    with service.client(owner) as client, ThreadPoolExecutor(10) as pool:
        for response in pool.map(lambda v: put(client, "a", TOPICS[v % 5], version=v), versions):
            response.raise_for_status()
        assert client.get("/v1/links/a").json()["version"] == 29
    assert stale_vectors(service.snip, owner) == []


def traces_of(snip, owner_id):
    """Every table and catalogue entry that holds the number."""
    with snip.database.transaction() as conn:
        tables = conn.execute(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'snip'"
        ).fetchall()
        holding = f"t WHERE strpos(t::text, '{owner_id}') > 0"
        return [
            table
            for (table,) in [*tables, ("pg_indexes",)]
            if conn.execute(f"SELECT FROM {table} {holding}").rowcount
        ]


def test_a_deleted_owner_leaves_no_trace(service, new_owner):
    snip, owner = service.snip, new_owner()
    store(snip, owner, [link("a", "Embedded"), link("gone", "Deleted")])
    change_owner(snip, owner, OwnerChange(name="leaving-ltd"))
    choose_index(snip, owner, "hnsw-bits")
    with service.client(owner) as client, service.client(None) as back_end:
        client.delete("/v1/links/gone?version=3").raise_for_status()
        put(client, "b", "Waiting", notes="Too long to wait for. " * 1000)
        assert {"pg_indexes", "api_keys", "deleted_links", "postings"} < set(traces_of(snip, owner))
        assert back_end.delete("/v1/owners/leaving-ltd").json() == {"deleted": 2}
        assert put(client, "c", "With a key that was just seen").status_code == 401
        assert back_end.delete(f"/v1/links/a?owner_id={owner}").status_code == 404
    assert traces_of(snip, owner) == []


@pytest.mark.parametrize("is_first_write", [False, True])
@pytest.mark.parametrize("write_is_ahead", [False, True])
def test_a_write_in_flight_does_not_bring_an_owner_back(
    service, new_owner, is_first_write, write_is_ahead
):
    snip, owner = service.snip, new_owner()
    store(snip, owner, [] if is_first_write else [link("a", "Stored")])
    with service.client(owner) as client, ThreadPoolExecutor(2) as pool:
        steps = [lambda: delete_owner(snip, owner), lambda: put(client, "b", "In flight")]
        with snip.database.transaction() as conn:
            conn.execute("LOCK TABLE postings IN SHARE MODE")
            running = []
            for step in reversed(steps) if write_is_ahead else steps:
                running.append(pool.submit(step))
                eventually(lambda: waiting_for_locks(snip) >= len(running))
        for future in running:
            future.result()
    assert traces_of(snip, owner) == []
