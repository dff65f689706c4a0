import pytest

from app.database import backup, schema
from app.errors import SnipError
from app.settings import Settings
from tests.database.rows import add_links, sql

CACHE = Settings().cache


def contents(url):
    return [
        sql(url, f"SELECT t::text FROM snip.{table} t ORDER BY 1")
        for table in ("links", "passages", "alembic_version")
    ] + sql(url, "SELECT indexname FROM pg_indexes WHERE schemaname = 'snip' ORDER BY 1")


@pytest.fixture
def archive(database_url, tmp_path):
    add_links(database_url, 50)
    sql(database_url, "CREATE TABLE public.orders AS SELECT 1 AS id")
    sql(
        database_url,
        "CREATE INDEX own ON snip.passages_0"
        " USING hnsw ((binary_quantize(embedding)::bit(768)) bit_hamming_ops) WHERE owner_id = 1",
    )
    backup.backup(database_url, tmp_path / "snip backup", CACHE)
    return tmp_path / "snip backup"


def test_restore_into_a_database_with_pgvector_elsewhere(database_url, archive, empty_database):
    target = empty_database()
    sql(target, "CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions")
    assert backup.restore(target, archive, CACHE) == 50
    assert contents(target) == contents(database_url)
    assert sql(target, "SELECT to_regclass('public.orders')") == [(None,)]
    assert archive.stat().st_mode & 0o077 == 0


def test_restore_counts_the_links_and_needs_yes(database_url, archive, command):
    saved = contents(database_url)
    add_links(database_url, 3, owner=2)
    refused = command("db", "restore", archive, database_url=database_url)
    assert refused.returncode == 1
    assert "53 stored link" in refused.stderr
    assert sql(database_url, "SELECT count(*) FROM snip.links") == [(53,)]
    assert command("db", "restore", archive, "--yes", database_url=database_url).returncode == 0
    assert contents(database_url) == saved
    assert sql(database_url, "SELECT id FROM public.orders") == [(1,)]


def test_a_damaged_backup_changes_nothing(database_url, archive):
    add_links(database_url, 3, owner=2)
    before, whole = contents(database_url), archive.read_bytes()
    for length in (0, 5, len(whole) // 2, len(whole) - 300, len(whole) - 5):
        archive.write_bytes(whole[:length])
        with pytest.raises(SnipError, match="Nothing changed"):
            backup.restore(database_url, archive, CACHE, drop_links=True)
        assert contents(database_url) == before


def test_a_backup_from_a_newer_snip_is_refused(database_url, new_database, tmp_path):
    sql(database_url, "UPDATE snip.alembic_version SET version_num = '9999'")
    backup.backup(database_url, tmp_path / "newer", CACHE)
    target = new_database()
    with pytest.raises(SnipError, match="The backup has schema 9999"):
        backup.restore(target, tmp_path / "newer", CACHE)
    assert sql(target, "TABLE snip.alembic_version") == [(schema.revisions()[-1],)]


def test_restore_spares_the_applications_views(database_url, archive):
    sql(database_url, "CREATE VIEW public.report AS SELECT url FROM snip.links")
    with pytest.raises(SnipError, match="report"):
        backup.restore(database_url, archive, CACHE, drop_links=True)
    assert sql(database_url, "SELECT count(*) FROM public.report") == [(50,)]


def test_backup_replaces_a_file_only_if_asked(database_url, tmp_path, command):
    file = tmp_path / "precious"
    file.write_text("mine")
    assert command("db", "backup", file, database_url=database_url).returncode == 1
    assert file.read_text() == "mine"
    assert command("db", "backup", file, "--yes", database_url=database_url).returncode == 0
    assert file.read_bytes().startswith(b"PGDMP")


def test_the_password_is_in_no_command_line(database_url, tmp_path, monkeypatch):
    from_url = backup.parse_url(database_url)
    password = from_url.get("password", "hunter2")
    commands, run = [], backup._run
    monkeypatch.setattr(backup, "_run", lambda *given: commands.append(given[0]) or run(*given))
    url = backup.make_conninfo(database_url, password=password)
    backup.backup(url, tmp_path / "file", CACHE)
    assert "--dbname" in str(commands)
    assert "password=" not in str(commands)
