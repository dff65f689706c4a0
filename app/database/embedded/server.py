"""One home's server: creating, starting and stopping it."""

import hashlib
import os
import shutil
import signal
import socket
import stat
import subprocess
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

from app.database.embedded import account
from app.database.embedded.configuration import configuration, machine_memory
from app.database.embedded.programs import programs, require_supported_platform
from app.errors import SnipError

SOCKET = ".s.PGSQL.5432"
LONGEST_SOCKET_PATH = 100
PATIENCE_SECONDS = 600  # Recovery after a crash, or the last checkpoint, can take minutes.
LARGEST_LOG_BYTES = 10 * 2**20


class EmbeddedServer:
    def __init__(self, home: Path, cache: Path) -> None:
        require_supported_platform()
        self.cache = cache.expanduser()
        self.folder = home.expanduser().resolve() / "postgres"
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        self._pid_file = self.data / "postmaster.pid"

    def url(self, database: str = "snip") -> str:
        host = quote(os.fsencode(self._socket_folder()))
        return f"postgresql://snip@/{database}?host={host}&port=5432"

    def lock(self) -> AbstractContextManager[object]:
        """Held by whoever creates, starts or stops this server."""
        from filelock import FileLock

        return FileLock(self.folder / "control.lock", mode=0o600)

    def is_ready(self) -> bool:
        return self._status()[-1:] == ["ready"] and self._listens()

    def start(self) -> None:
        if self.is_ready():
            return
        self.folder.mkdir(mode=0o711 if account.is_root() else 0o700, parents=True, exist_ok=True)
        with self.lock(), self._open_private(self.folder / "alive.lock") as alive:
            # A server may be on its way up or down, or the children of a killed one still at work.
            self._wait(lambda: self.is_ready() or self._is_gone(alive))
            if self.is_ready():
                return
            if not self.data.exists():
                self._create()
            self._launch(alive)

    def stop(self) -> bool:
        """Stops the server cleanly, and tells whether it was running."""
        if not self.data.exists():
            return False
        with self.lock(), self._open_private(self.folder / "alive.lock") as alive:
            status = self._status()
            running = bool(status) and self._listens()
            if running:
                with suppress(ProcessLookupError):
                    os.kill(int(status[0]), signal.SIGINT)
            self._wait(lambda: self._is_gone(alive))
        return running

    def _create(self) -> None:
        # Made aside and renamed, so that a data directory is always whole.
        for unfinished in self.folder.glob("new-*"):
            shutil.rmtree(unfinished, ignore_errors=True)
        initdb = programs(self.cache) / "initdb"
        new = self.folder / f"new-{os.getpid()}"
        new.mkdir(mode=0o700)
        if account.is_root():
            account.give(new, account.NOBODY)  # Unlike the server, initdb needs an account.
        options = ["--username=snip", "--auth-local=trust", "--auth-host=reject", "--encoding=UTF8"]
        locale = ["--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
        self._run(new, [initdb, *options, *locale, "--no-instructions"])
        new.rename(self.data)

    def _launch(self, alive: IO[bytes]) -> None:
        major = int((self.data / "PG_VERSION").read_text())
        pg_ctl = programs(self.cache, major) / "pg_ctl"
        # The old server is gone, but Postgres would take a reused or unreaped pid for it.
        self._pid_file.unlink(missing_ok=True)
        (self.data / f"{SOCKET}.lock").unlink(missing_ok=True)
        settings = self.data / "postgresql.conf"
        settings.write_text(configuration(machine_memory()))
        self.data.chmod(0o700)
        if account.is_root() and self.data.stat().st_uid in {0, account.NOBODY}:
            account.give(self.data, account.spare_id())
        if self.log.exists() and self.log.stat().st_size > LARGEST_LOG_BYTES:
            self.log.replace(self.log.with_suffix(".old.log"))
        self._run(self.data, [pg_ctl, "start", "--silent", f"--timeout={PATIENCE_SECONDS}"], alive)

    def _run(self, data: Path, command: list[str | Path], *inherited: IO[bytes]) -> None:
        """Runs one of Postgres's programs on a data directory, as that directory's owner."""
        uid = data.stat().st_uid if account.is_root() else None
        # A process that starts inside a folder needs no way through the private ones above it.
        hidden = account.is_root() and not account.others_can_reach(data)
        with self._open_private(self.log) as log:
            start = log.tell()
            finished = subprocess.run(
                command,
                cwd=data,
                env={"PGDATA": "/proc/self/cwd" if hidden else str(data), "PATH": os.defpath},
                user=uid,
                group=uid,
                extra_groups=None if uid is None else [],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[file.fileno() for file in inherited],
                start_new_session=True,
                check=False,
            )
            if finished.returncode:
                log.seek(start)
                said = log.read().decode(errors="replace").strip()[-1000:]
                raise SnipError(
                    "database_unavailable",
                    f"The embedded Postgres did not start. From {self.log}:\n{said}",
                )

    def _status(self) -> list[str]:
        """The words of the pid file: the pid comes first and the server's state last."""
        try:
            return self._pid_file.read_text(errors="replace").split()
        except FileNotFoundError:
            return []

    def _listens(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self._socket_folder() / SOCKET)) == 0

    def _is_gone(self, alive: IO[bytes]) -> bool:
        """Every process of a server inherits the lock on `alive`, so it is free once all ended."""
        import fcntl

        if self._listens():
            return False
        try:
            fcntl.flock(alive, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _wait(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not done():
            if time.monotonic() > deadline:
                raise SnipError(
                    "database_unavailable",
                    f"The embedded Postgres neither answers nor ends. See {self.log}.",
                )
            time.sleep(0.02)

    def _socket_folder(self) -> Path:
        """The data directory, or a short link to it where clients could not use its path."""
        path = os.fsencode(self.data / SOCKET)
        if len(path) <= LONGEST_SOCKET_PATH and path.isascii() and b"," not in path:
            return self.data
        links = Path(f"/tmp/snip-{os.geteuid()}")
        links.mkdir(mode=0o700, exist_ok=True)
        found = links.lstat()
        if found.st_uid != os.geteuid() or found.st_mode & 0o077 or stat.S_ISLNK(found.st_mode):
            raise SnipError(
                "database_unavailable",
                f"{links} is not private to this user. Remove it, or use a shorter SNIP_HOME.",
            )
        link = links / hashlib.sha256(path).hexdigest()[:24]
        with suppress(FileExistsError):
            link.symlink_to(self.data)
        return link

    @staticmethod
    def _open_private(path: Path) -> IO[bytes]:
        path.touch(mode=0o600)
        return path.open("a+b")
