"""Real Postgres for every test that needs it, and the outside things that some tests need."""

import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import hypothesis
import pytest

from app.cluster.nodes import init
from app.context import open_snip
from app.database import schema
from app.database.embedded.server import EmbeddedServer
from app.settings import Settings
from tests.support.postgres import (
    create_database,
    drop_database,
    name_of,
    refuse_connections,
    registered_nodes,
)

POSTGRES_IMAGE = "pgvector/pgvector:pg18"
# A coordinator whose workers are registered. With it, the tests' databases are distributed.
CITUS_URL = os.environ.get("SNIP_TEST_CITUS_URL")
TEST_SHARDS = 4

hypothesis.settings.register_profile(
    "quick", max_examples=50, derandomize=True, deadline=None, database=None
)
hypothesis.settings.register_profile("thorough", max_examples=5_000, deadline=None)
hypothesis.settings.load_profile("quick")


def pytest_configure():
    # A developer's own settings, above all their database, must never reach a test.
    for name in list(os.environ):
        if name.startswith("SNIP_") and not name.startswith(("SNIP_TEST_", "SNIP_CACHE")):
            del os.environ[name]


def docker_answers():
    if not os.environ.get("DOCKER_HOST") and not Path("/var/run/docker.sock").exists():
        return False
    import docker

    try:
        return docker.from_env(timeout=5).ping()
    except (docker.errors.DockerException, OSError):
        return False


@contextmanager
def container_server():
    from testcontainers.postgres import PostgresContainer

    with PostgresContainer(POSTGRES_IMAGE, driver=None) as container:
        yield container.get_connection_url()


@contextmanager
def embedded_server():
    with tempfile.TemporaryDirectory(prefix="snip-test-") as home:
        server = EmbeddedServer(Path(home), Settings().cache)
        try:
            server.start()
            yield server.url("postgres")
        finally:
            server.stop()


@pytest.fixture(scope="session")
def server_url():
    """A superuser's URL on a server where tests may create databases."""
    if url := CITUS_URL or os.environ.get("SNIP_TEST_DATABASE_URL"):
        yield url
        return
    with container_server() if docker_answers() else embedded_server() as url:
        yield url


@pytest.fixture(scope="session")
def cluster_nodes():
    """The coordinator and then its workers, or nothing on a plain server."""
    return registered_nodes(CITUS_URL) if CITUS_URL else []


@pytest.fixture(scope="session")
def databases(server_url, cluster_nodes):
    """The URLs of the databases that are still to be dropped."""
    urls = set()
    yield urls
    for url in urls:
        drop_database(server_url, cluster_nodes, url)


@pytest.fixture(scope="session")
def empty_database(server_url, databases):
    """Makes a database without Snip's schema, given CREATE DATABASE's options; returns its URL."""

    def make(options="", nodes=()):
        url = create_database(server_url, nodes, options)
        databases.add(url)
        return url

    return make


@pytest.fixture(scope="session")
def new_database(server_url, empty_database, cluster_nodes):
    """Makes a migrated database that lasts for the session, and returns its URL."""
    template = empty_database()
    schema.upgrade(template)
    if cluster_nodes:
        init(template, cluster_nodes[1:], cluster_nodes[0], TEST_SHARDS)
        refuse_connections(server_url, cluster_nodes, template)  # Citus's own would block a copy
    # Citus's metadata does not name its database, so a copy on every node is a new cluster.
    return lambda: empty_database(f"TEMPLATE {name_of(template)}", cluster_nodes)


@pytest.fixture
def database_url(server_url, cluster_nodes, new_database, databases):
    url = new_database()
    yield url
    databases.remove(url)
    drop_database(server_url, cluster_nodes, url)


@pytest.fixture
def settings(database_url, tmp_path):
    return Settings(database_url=database_url, home=tmp_path / "home")


@pytest.fixture
def snip(settings):
    with open_snip(settings) as opened:
        yield opened


@pytest.fixture(scope="session")
def shared_data():
    path = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return path


@pytest.fixture(scope="session")
def require_program():
    """Finds an outside program. Without it a test skips, or fails where CI has promised it."""

    def find(name):
        search_path = os.pathsep.join([*os.get_exec_path(), "/usr/sbin"])
        if path := shutil.which(name, path=search_path):
            return path
        give_up = pytest.fail if os.environ.get("SNIP_TEST_REQUIRE_PROGRAMS") else pytest.skip
        return give_up(f"{name} is not installed")

    return find
