import uuid
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from app.database import requirements, schema
from app.database.admin import connect
from app.errors import SnipError
from tests.database.rows import add_links, sql
from tests.support.postgres import with_role

TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'snip' ORDER BY 1"


def require_current(url):
    with connect(url) as connection:
        schema.require_current(connection)


@pytest.fixture
def plain_role(empty_database):
    """An empty database, a role with no rights in it, and that role's URL."""
    url, role = empty_database(), f"role_{uuid.uuid4().hex}"
    sql(url, f"CREATE ROLE {role} LOGIN PASSWORD 'secret'")
    yield url, role, with_role(url, role, "secret")
    sql(url, f"DROP OWNED BY {role}; DROP ROLE {role}")


def test_upgrade_and_downgrade_round_trip(empty_database):
    url = empty_database()
    with pytest.raises(SnipError, match="snip db upgrade"):
        require_current(url)
    schema.upgrade(url)
    tables = sql(url, TABLES)
    assert ("links",) in tables
    assert sql(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == []

    schema.downgrade(url, "base")
    schema.downgrade(url)
    assert sql(url, TABLES) == [("alembic_version",)]
    with pytest.raises(SnipError, match="snip db upgrade"):
        require_current(url)

    schema.upgrade(url)
    schema.upgrade(url)
    assert sql(url, TABLES) == tables
    require_current(url)


def test_file_names_give_the_revisions_that_alembic_finds():
    assert schema.revisions() == [revision for revision, _ in reversed(schema.history())]


def test_a_newer_schema_is_refused(database_url):
    sql(database_url, "UPDATE snip.alembic_version SET version_num = '9999'")
    for action in (require_current, schema.upgrade, schema.downgrade):
        with pytest.raises(SnipError, match="newer than this Snip"):
            action(database_url)


def test_upgrades_at_once_all_succeed(empty_database, command):
    url = empty_database()
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda _: command("db", "upgrade", database_url=url), range(3)))
    assert [run.returncode for run in runs] == [0, 0, 0]
    require_current(url)


def test_downgrade_counts_the_links_and_needs_yes(database_url, command):
    add_links(database_url, 7)
    refused = command("db", "downgrade", f"-{len(schema.revisions())}", database_url=database_url)
    assert refused.returncode == 1
    assert "7 stored link" in refused.stderr
    require_current(database_url)
    assert command("db", "downgrade", "base", "--yes", database_url=database_url).returncode == 0
    assert command("db", "current", database_url=database_url).stdout == "base\n"


@pytest.mark.parametrize("change", [schema.upgrade, schema.downgrade])
def test_an_unknown_revision_is_named(database_url, change):
    with pytest.raises(SnipError) as refusal:
        change(database_url, "nonsense")
    assert refusal.value.code == "invalid_request"


def test_a_migration_gives_up_on_a_busy_table(database_url, monkeypatch):
    monkeypatch.setattr(schema, "LOCK_TIMEOUT", "50ms")
    with connect(database_url, autocommit=False) as reader:
        reader.execute("SELECT FROM snip.links")
        with pytest.raises(SnipError, match="try again"):
            schema.downgrade(database_url, "base")
    require_current(database_url)


def test_the_advice_leads_a_plain_role_to_a_working_schema(plain_role):
    url, role, role_url = plain_role
    with pytest.raises(SnipError, match="CREATE EXTENSION vector"):
        schema.upgrade(role_url)
    sql(url, 'CREATE SCHEMA "Add-ons"; CREATE EXTENSION vector SCHEMA "Add-ons"')
    sql(url, 'CREATE EXTENSION btree_gin SCHEMA "Add-ons"')
    for advice in (
        f'GRANT USAGE ON SCHEMA "Add-ons" TO {role}',
        f"CREATE SCHEMA snip AUTHORIZATION {role}",
    ):
        with pytest.raises(SnipError, match=advice):
            schema.upgrade(role_url)
        sql(url, advice)
    schema.upgrade(role_url)
    require_current(role_url)
    with connect(role_url) as connection:
        assert schema.extension_schema(connection) == '"Add-ons"'
    schema.downgrade(role_url, "base")


def test_other_encodings_are_refused(empty_database):
    url = empty_database("TEMPLATE template0 ENCODING 'SQL_ASCII' LOCALE_PROVIDER libc LOCALE 'C'")
    for action in (schema.upgrade, require_current):
        with pytest.raises(SnipError, match="needs UTF8"):
            action(url)


def test_an_old_pgvector_is_refused(database_url):
    sql(database_url, "UPDATE pg_extension SET extversion = '0.7.4' WHERE extname = 'vector'")
    with pytest.raises(SnipError, match="ALTER EXTENSION vector UPDATE"):
        require_current(database_url)


def test_an_extension_that_the_server_lacks_is_named(database_url, monkeypatch):
    monkeypatch.setitem(requirements.EXTENSIONS, "absent", "its package")
    with pytest.raises(SnipError, match=r"lacks the extension `absent`\. Install its package"):
        schema.upgrade(database_url)


def test_an_old_postgres_is_refused():
    connection = SimpleNamespace(info=SimpleNamespace(server_version=140012))
    with pytest.raises(SnipError, match="runs Postgres 14"):
        requirements.check_server(connection)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://snip:hunter2@/snip?host={nowhere}",
        "postgresql://snip:hunter2%zz@/snip?host={nowhere}",
        "postgresql://snip:a@hunter2@host.invalid/snip",
        "postgresql://snip:hunter2/a@host.invalid/snip",
        "mysql://snip:hunter2@host.invalid/snip",
    ],
)
def test_a_bad_url_is_explained_without_its_password(url, tmp_path):
    with pytest.raises(SnipError, match="SNIP_DATABASE_URL") as refusal:
        connect(url.format(nowhere=tmp_path))
    assert "hunter2" not in str(refusal.value)
