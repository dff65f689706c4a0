"""Installs Snip into a virtual environment, at the versions in requirements.lock.

environment.sh runs this, on a bare Python. It is safe to interrupt, repeat and run twice at once.
"""

import fcntl
import importlib.util
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOCK = ROOT / "requirements.lock"
CPU_INDEX = "https://download.pytorch.org/whl/cpu"


class Environment:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        # Children inherit the lock, so that a pip that outlives this process still holds it.
        self.lock = os.open(path, os.O_RDONLY)
        try:
            fcntl.flock(self.lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another set-up to finish.", flush=True)
            fcntl.flock(self.lock, fcntl.LOCK_EX)

    def run(self, *arguments: str | Path, silent: bool = False) -> bool:
        output = subprocess.DEVNULL if silent else None
        command = [self.path / "bin" / "python", "-I", *arguments]
        finished = subprocess.run(
            command, stdout=output, stderr=output, pass_fds=[self.lock], check=False
        )
        return finished.returncode == 0

    def install(self, *arguments: str, silent: bool = False) -> bool:
        options = ["--no-compile", "--no-input", "--disable-pip-version-check", "-qq"]
        return self.run("-m", "pip", "install", *options, "-c", LOCK, *arguments, silent=silent)

    def distributions(self, pattern: str) -> list[Path]:
        return list(self.path.glob(f"lib/python*/site-packages/{pattern}.dist-info"))

    def create(self) -> None:
        # pip writes INSTALLER after a package's files: without it, the package is not whole.
        for record in self.distributions("*"):
            if not (record / "INSTALLER").exists():
                shutil.rmtree(record)
        has_python = (self.path / "bin" / "python").exists() and self.distributions("pip-*")
        if has_python and self.run("-m", "pip", "--version", silent=True):
            return
        if not importlib.util.find_spec("ensurepip"):
            sys.exit("This Python lacks part of venv. On Debian or Ubuntu, install python3-venv.")
        venv.create(self.path, clear=True, symlinks=True, with_pip=True)

    def install_cpu_torch(self) -> None:
        """PyPI's PyTorch for Linux brings gigabytes of CUDA, so a CPU build goes in first."""
        pins = [line.split()[0] for line in LOCK.read_text().splitlines() if line.strip()]
        torch = next(pin for pin in pins if pin.startswith("torch=="))
        print("Installing PyTorch's CPU build.", flush=True)
        on_disk = ["--no-index"]
        on_index = ["--index-url", CPU_INDEX, "--retries=1", "--timeout=10"]
        for source in (on_disk, on_index):
            if self.install("--no-deps", *source, f"{torch}+cpu", silent=True):
                return
        print(f"{CPU_INDEX} has not answered. Taking pip's own {torch}, which may bring CUDA.")


def set_up(path: Path, stamp: str, extra: str) -> None:
    environment = Environment(path)
    if (path / "bin" / "python").exists() and (path / f"ready-{stamp}-{extra}").exists():
        return
    print(f"Setting up {path}. The first time takes a few minutes.", flush=True)
    for outdated in set(path.glob("ready-*")) - set(path.glob(f"ready-{stamp}-*")):
        outdated.unlink()
    environment.create()
    if sys.platform == "linux" and not Path("/dev/nvidiactl").exists():
        environment.install_cpu_torch()
    print("Installing Snip and its libraries.", flush=True)
    if not environment.install("--editable", f"{ROOT}[test]" if extra == "test" else str(ROOT)):
        sys.exit("The set-up failed, as pip says above. Run the command again to resume it.")
    # Now and on every core, rather than at each start where Python may not keep its bytecode.
    print("Compiling.", flush=True)
    environment.run("-m", "compileall", "-qq", "-j0", path / "lib", ROOT / "app", silent=True)
    for ready in {"run", extra}:
        (path / f"ready-{stamp}-{ready}").touch()


if __name__ == "__main__":
    try:
        set_up(Path(sys.argv[1]).resolve(), *sys.argv[2:])
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the command again to resume the set-up.")
    except OSError as error:
        sys.exit(f"The set-up failed: {error}")
