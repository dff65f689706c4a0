"""Postgres and pgvector from conda-forge, installed once for each major version."""

import shutil
import sys
import tempfile
from pathlib import Path

from app.database.embedded.account import is_root, others_can_reach
from app.errors import SnipError

MAJOR = 18
# Root's own cache is usually closed to the user that its server runs as.
SYSTEM_CACHE = Path("/var/cache/snip")


def require_supported_platform() -> None:
    if sys.platform not in {"linux", "darwin"}:
        raise SnipError(
            "database_unavailable",
            "The embedded Postgres runs on Linux and macOS only. Use `docker compose up`, or set"
            " SNIP_DATABASE_URL to a Postgres with pgvector.",
        )


def programs(cache: Path, major: int = MAJOR) -> Path:
    """The folder with `postgres`, `pg_dump` and the rest. Only the first call downloads."""
    require_supported_platform()
    prefix = cache.resolve() / f"postgres-{major}"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    if is_root() and not others_can_reach(prefix):
        SYSTEM_CACHE.mkdir(parents=True, exist_ok=True)
        SYSTEM_CACHE.chmod(0o755)
        prefix = SYSTEM_CACHE / prefix.name
    # Written last, so that what an interrupted installation leaves is never used.
    complete = prefix / "complete"
    if not complete.exists():
        from filelock import FileLock

        with FileLock(prefix.with_suffix(".lock")):
            if not complete.exists():
                print(f"Installing Postgres {major} and pgvector in {prefix}", file=sys.stderr)
                shutil.rmtree(prefix, ignore_errors=True)
                _install(prefix, major)
                complete.touch()
    return prefix / "bin"


def _install(prefix: Path, major: int) -> None:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    prefix.mkdir()
    try:
        # In a thread, as the caller may be inside an event loop of its own.
        with tempfile.TemporaryDirectory(dir=prefix) as downloads, ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, _download(prefix, major, Path(downloads))).result()
    except Exception as error:  # Rattler's errors share no base class.
        raise SnipError(
            "database_unavailable",
            f"Cannot install Postgres {major} from conda-forge: {str(error).strip()}. Check the"
            " network and run the command again, or set SNIP_DATABASE_URL.",
        ) from None
    # Whatever the umask, the server's user must be able to read and run these.
    for path in [prefix, *prefix.rglob("*")]:
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)


async def _download(prefix: Path, major: int, downloads: Path) -> None:
    import rattler

    packages = await rattler.solve(
        ["conda-forge"],
        [f"postgresql {major}.*", "pgvector >=0.8"],
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(packages, prefix, cache_dir=downloads / "packages", show_progress=False)
