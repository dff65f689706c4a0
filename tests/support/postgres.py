"""Variants of a database URL, and databases on one server or on every node of a cluster."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from psycopg.errors import ObjectInUse

from app.cluster.nodes import Node
from app.database.admin import connect


def name_of(url):
    return urlsplit(url).path[1:]


def with_database(url, name):
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}".rstrip("?")


def with_role(url, role, password):
    parts = urlsplit(url)
    host = parts.netloc.rpartition("@")[2]
    return f"{parts.scheme}://{role}:{password}@{host}{parts.path}?{parts.query}".rstrip("?")


def with_node(url, node):
    parts = urlsplit(url)
    user, at, _ = parts.netloc.rpartition("@")
    return parts._replace(netloc=f"{user}{at}{node}").geturl()


def registered_nodes(url):
    with connect(url) as connection:
        found = connection.execute(
            "SELECT nodename, nodeport, groupid FROM pg_dist_node ORDER BY groupid"
        ).fetchall()
    assert len(found) >= 3, "SNIP_TEST_CITUS_URL needs a coordinator and two workers registered"
    assert found[0][2] == 0, "run citus_set_coordinator_host in SNIP_TEST_CITUS_URL's database"
    return [Node(host, port) for host, port, _ in found]


def _on_each(server_url, nodes, *statements):
    """With no nodes, on the server itself."""

    def run(url):
        with connect(url) as connection:
            for statement in statements:
                connection.execute(statement)

    with ThreadPoolExecutor() as pool:
        list(pool.map(run, [with_node(server_url, node) for node in nodes] or [server_url]))


def create_database(server_url, nodes=(), options=""):
    name = f"snip_test_{uuid.uuid4().hex}"
    _on_each(server_url, nodes, f"CREATE DATABASE {name} {options}")
    return with_database(server_url, name)


def drop_database(server_url, nodes, url):
    drop = f"DROP DATABASE IF EXISTS {name_of(url)} WITH (FORCE)"
    try:
        _on_each(server_url, nodes, drop)
    except ObjectInUse:  # Citus's maintenance process was just starting, and missed the signal
        _on_each(server_url, nodes, drop)


def refuse_connections(server_url, nodes, url):
    """Ends those that are open too. To its clients, the database has stopped on these nodes."""
    _on_each(
        server_url,
        nodes,
        f"ALTER DATABASE {name_of(url)} ALLOW_CONNECTIONS false",
        "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity"
        f" WHERE datname = '{name_of(url)}'",
    )


def allow_connections(server_url, nodes, url):
    _on_each(server_url, nodes, f"ALTER DATABASE {name_of(url)} ALLOW_CONNECTIONS true")
