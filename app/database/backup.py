"""Backups of the schema `snip`, in pg_dump's archive format."""

import itertools
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo

from app.database import distribution, schema
from app.database.admin import connect, explained, parse_url, rows
from app.database.embedded.programs import MAJOR, programs
from app.database.requirements import unsuitable
from app.errors import SnipError

# Commands for psql, and session settings that an older server lacks or a pooler would keep.
_PREAMBLE = re.compile(rb"\\(un)?restrict |SET |SELECT pg_catalog\.set_config\(")
# The schema before one of pgvector's names. It may be another in the database being restored.
_PGVECTOR_SCHEMA = re.compile(
    rb'(?:(?:"[^"\n]*")+|\w+)\.'
    rb"(?=(?:vector|halfvec|binary_quantize|(?:vector|halfvec|bit)_\w+_ops)\b)"
)


def backup(url: str, file: Path, cache: Path, *, replace: bool = False) -> None:
    """Writes one consistent snapshot. The file appears only when whole, for its owner alone."""
    file = file.resolve()
    if not file.parent.is_dir() or (file.exists() and not file.is_file()):
        raise SnipError("invalid_request", f"{file} must be a file in a folder that exists.")
    if file.exists() and file.stat().st_size and not replace:
        raise SnipError("conflict", f"{file} exists. Add --yes to replace it.")
    with connect(url) as connection:
        if schema.current_revision(connection) is None:
            raise unsuitable("The database has no Snip schema, so there is nothing to back up.")
        major = connection.info.server_version // 10_000
    pg_dump = _program("pg_dump", cache, major, fits=lambda path: _major_of(path) >= major)

    # Other users can read a process's arguments, but not its environment.
    parameters = parse_url(url)
    password = {"PGPASSWORD": parameters["password"]} if "password" in parameters else {}
    address = {name: value for name, value in parameters.items() if "password" not in name}
    options = ["--format=custom", "--schema=snip", "--encoding=UTF8", "--no-password"]
    with tempfile.TemporaryDirectory(prefix=".snip-backup-", dir=file.parent) as folder:
        partial = Path(folder, "partial")
        partial.touch(mode=0o600)
        dumped = _run(
            [pg_dump, *options, f"--file={partial}", f"--dbname={make_conninfo(**address)}"],
            password,
        )
        if dumped.returncode:
            raise SnipError("database_unavailable", f"The backup failed. {dumped.stderr.strip()}")
        partial.replace(file)


def restore(url: str, file: Path, cache: Path, *, drop_links: bool = False) -> int:
    """Replaces Snip's tables with the backup's, all or nothing. Returns the number of links.

    Tables that were distributed are so again.
    """
    with file.open("rb") as archive:
        if archive.read(5) != b"PGDMP":
            raise _not_a_backup(file)
    with explained("restore the backup"), connect(url) as connection:
        pg_restore = _program(
            "pg_restore",
            cache,
            connection.info.server_version // 10_000,
            fits=lambda path: _run([path, "--list", file.resolve()]).returncode == 0,
        )
        with connection.transaction():
            schema.prepare_for_change(connection)
            shards = distribution.shard_count(connection)
            if tables := _tables(connection):
                connection.execute(f"LOCK TABLE {tables}")
                if not drop_links:
                    schema.refuse_to_drop_links(connection)
                connection.execute(f"DROP TABLE {tables}")
            # Before 0.8.2, pgvector has a fault in parallel HNSW builds.
            connection.execute("SET LOCAL max_parallel_maintenance_workers = 0")
            _run_script(connection, _script(pg_restore, file), shards)
            revision = schema.current_revision(connection)
            if revision is None:
                raise _not_a_backup(file)
            schema.require_known(revision, "The backup")
        if shards:
            distribution.tune_new_shards(connection)
        else:
            connection.execute(f"VACUUM (ANALYZE) {_tables(connection)}")
        return schema.count_rows(connection, "links")


def _not_a_backup(file: Path) -> SnipError:
    return SnipError("invalid_file", f"{file} was not made by `snip db backup`. Nothing changed.")


def _tables(connection: psycopg.Connection[Any]) -> str:
    query = "SELECT 'snip.' || quote_ident(tablename) FROM pg_tables WHERE schemaname = 'snip'"
    return ", ".join(name for (name,) in rows(connection, query))


def _script(pg_restore: Path, file: Path) -> Iterator[bytes]:
    """The backup as lines of SQL. Raises at the end, before any commit, if it was not whole."""
    options = ["--schema=snip", "--no-owner", "--no-acl", "--no-publications", "--file=-"]
    with (
        tempfile.TemporaryFile("w+") as complaints,
        subprocess.Popen(
            [pg_restore, *options, file.resolve()], stdout=subprocess.PIPE, stderr=complaints
        ) as process,
    ):
        yield from process.stdout or ()
        if process.wait():
            complaints.seek(0)
            raise SnipError(
                "invalid_file",
                f"{file} cannot be read ({complaints.read().strip()}). Nothing changed.",
            )


def _run_script(connection: psycopg.Connection[Any], lines: Iterator[bytes], shards: int) -> None:
    statement: list[bytes] = []
    for line in lines:
        if line.startswith(b"COPY "):
            if shards:  # before the first rows, which may not fit on a coordinator
                distribution.distribute(connection, shards)
                shards = 0
            with connection.cursor().copy(line) as copy:
                for row in itertools.takewhile(lambda row: row != b"\\.\n", lines):
                    copy.write(row)
        elif not _PREAMBLE.match(line):
            statement.append(_PGVECTOR_SCHEMA.sub(b"", line))
            if line.endswith(b";\n"):  # Citus takes one change at a time
                connection.execute(b"".join(statement))
                statement.clear()


def _program(name: str, cache: Path, major: int, fits: Callable[[Path], bool]) -> Path:
    """The machine's own program if it will do, or else the one that comes with Snip's Postgres."""
    found = shutil.which(name)
    return Path(found) if found and fits(Path(found)) else programs(cache, max(major, MAJOR)) / name


def _major_of(program: Path) -> int:
    number = re.search(r"\d+", _run([program, "--version"]).stdout)
    return int(number[0]) if number else 0


def _run(
    command: list[str | Path], environment: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    env = {**os.environ, **(environment or {})}
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False)
