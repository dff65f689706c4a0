import pytest

from app.cluster.moving import rebalance
from app.cluster.status import cluster_status
from app.errors import SnipError
from app.operations.doctor import diagnose
from app.owners.keys import create_key
from app.upkeep.owners import OwnerChange, change_owner
from tests.support.postgres import allow_connections, refuse_connections
from tests.support.server import running_server


def outcomes(client):
    link = {"url": "https://example.com/", "title": "running shoes"}
    replies = [
        client.get("/v1/search", params={"q": "cedar"}),
        client.put("/v1/links/shoes", json=link),
        client.get("/v1/links"),
        client.get("/v1/search", params={"q": "sneakers", "mode": "vector", "min_similarity": -1}),
        client.delete("/v1/links/shoes"),
    ]
    if all(reply.is_success for reply in replies):
        return replies[3].json()["hits"][0]["code"]
    return {(reply.status_code, reply.json().get("error", {}).get("code")) for reply in replies}


@pytest.mark.parametrize("stopped", [0, 1])
def test_the_other_workers_owners_are_served(snip, pair, nodes, server_url, stopped):
    url, worker = snip.database.url, [nodes[1 + stopped]]
    lost, kept = pair[stopped], pair[1 - stopped]
    with running_server(url) as server, server.client(create_key(snip.database, lost)) as cut_off:
        assert outcomes(cut_off) == "shoes"
        refuse_connections(server_url, worker, url)

        with server.client(create_key(snip.database, kept)) as served:
            assert outcomes(served) == "shoes"
            assert served.get("/readyz").status_code == 200
            assert "snip_database_up 0" in served.get("/metrics").text
        assert outcomes(cut_off) == {(503, "database_unavailable")}
        assert change_owner(snip, kept, OwnerChange(name="kept")).name == "kept"
        assert {w.node: w.links for w in cluster_status(url)}[str(worker[0])] is None
        with pytest.raises(SnipError, match="does not answer"):
            rebalance(url)
        faults = [f for f in diagnose(snip.settings, data=False).findings if f.status == "fault"]
        assert str(worker[0]) in " ".join(fault.message for fault in faults)

        allow_connections(server_url, worker, url)
        assert outcomes(cut_off) == "shoes"
