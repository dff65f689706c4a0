"""What can be checked on any Postgres."""

import pytest
from click.testing import CliRunner

from app.cli.main import main
from app.cluster.nodes import Node, parse_node
from app.database.admin import connect
from app.database.distribution import owner_tables
from app.errors import SnipError
from app.upkeep.owners import OWNER_TABLES
from tests.database.rows import sql
from tests.support.command import run_command

SHARED_TABLES = {"alembic_version", "api_keys", "jobs", "models", "owner_names"}
COMMANDS = [
    ["init", "--worker", "worker.invalid"],
    ["add-node", "worker.invalid"],
    ["rebalance"],
    ["isolate", "1"],
    ["status"],
]


def test_every_owner_table_is_keyed_by_owner_id_first(database_url):
    keys = sql(
        database_url,
        """SELECT relname, indisprimary, attname FROM pg_class
            LEFT JOIN pg_index ON indrelid = pg_class.oid AND (indisunique OR indisexclusion)
            LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
            WHERE relnamespace = 'snip'::regnamespace AND relkind IN ('r', 'p')""",
    )
    owned = [key for key in keys if key[0] not in SHARED_TABLES]
    assert [key for key in owned if key[2] != "owner_id"] == []
    assert {key[0] for key in owned if key[1]} == {key[0] for key in owned} >= {*OWNER_TABLES}
    with connect(database_url) as conn:
        assert sorted(owner_tables(conn)) == sorted(f"snip.{table}" for table in OWNER_TABLES)


@pytest.mark.parametrize("arguments", COMMANDS, ids=lambda arguments: arguments[0])
def test_the_embedded_server_is_not_started_for_a_cluster(arguments, tmp_path):
    result = CliRunner().invoke(main, ["cluster", *arguments], env={"SNIP_HOME": str(tmp_path)})
    assert (result.exit_code, "has no Citus" in result.stderr) == (1, True)
    assert not list(tmp_path.iterdir())


def test_a_server_without_citus_is_named(database_url):
    if sql(database_url, "SELECT 1 FROM pg_settings WHERE name = 'citus.version'"):
        pytest.skip("this server runs Citus")
    for arguments in COMMANDS:
        result = run_command(database_url, "cluster", *arguments)
        assert (result.exit_code, "does not run Citus" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("address", "node"),
    [("w-1", Node("w-1", 5432)), ("10.0.0.2:6", Node("10.0.0.2", 6)), ("[::1]:7", Node("::1", 7))],
)
def test_addresses(address, node):
    assert parse_node(address) == node == parse_node(str(node))


@pytest.mark.parametrize("address", ["", ":1", "a:b", "a:70000", "me@a", "a/b", "a,b", "a b", "[a"])
def test_bad_addresses(address):
    with pytest.raises(SnipError, match="HOST:PORT"):
        parse_node(address)
