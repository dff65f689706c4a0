import pytest

from app.cluster.nodes import workers_of
from app.context import open_snip
from tests.cluster.layout import fill, owners_on


@pytest.fixture(scope="session")
def nodes(cluster_nodes):
    """The coordinator, and then the workers."""
    return cluster_nodes or pytest.skip("SNIP_TEST_CITUS_URL does not name a Citus cluster")


@pytest.fixture
def snip(nodes, settings):
    with open_snip(settings) as snip:
        yield snip


@pytest.fixture
def pair(snip):
    """Two owners with links: one on the first worker, and one on the second."""
    with snip.database.session() as conn:
        owners = [owners_on(conn, worker)[0] for worker in workers_of(conn)[:2]]
    for owner_id in owners:
        fill(snip, owner_id, 30)
    return owners


@pytest.fixture
def plain_database(nodes, empty_database):
    """Empty, on the coordinator alone. What `init` makes of it on the workers is dropped too."""
    return empty_database()
