"""The cache of prepared models: one folder for each revision, which appears whole or not at all."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from app.embedding.card import Card, Task
from app.errors import SnipError
from app.settings import Settings

LAYOUT = 0  # Raise this when the converter's output changes, so that models are converted again.


def canonical_name(name: str) -> str:
    """An absolute folder, or a hub id with its organisation."""
    path = os.path.expanduser(name)
    if os.path.isdir(path) or os.path.isabs(path) or path.startswith("."):
        return os.path.realpath(path)
    return name if "/" in name else f"sentence-transformers/{name}"


def prepared_folder(settings: Settings, task: Task, name: str, revision: str | None) -> Path:
    """The folder of a model that is ready to run. Only the first use needs the network."""
    variant = "cpu" if settings.device == "cpu" else "reference"
    label = re.sub(r"[^\w.-]", "-", Path(name).name)[:60]
    shelf = settings.cache / "models" / f"{label}-{_digest(LAYOUT, task, name, variant)}"
    # An alias is a small file that names the exact revision which a request came to mean.
    alias = shelf / f"alias-{_digest(revision or _folder_state(name))}"
    if found := _follow(alias):
        return found

    from filelock import FileLock

    shelf.mkdir(parents=True, exist_ok=True)
    with FileLock(shelf / "lock"):
        if found := _follow(alias):
            return found
        draft = shelf / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        try:
            _convert(task, name, _revision_to_convert(name, revision), variant, draft)
            exact = Card.read(draft).revision
            if not (shelf / exact).exists():
                draft.rename(shelf / exact)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        for path in (shelf / f"alias-{_digest(exact)}", alias):
            path.write_text(exact)
        return shelf / exact


def _follow(alias: Path) -> Path | None:
    if not alias.exists():
        return None
    folder = alias.parent / alias.read_text()
    return folder if (folder / "card.json").exists() else None


def _convert(task: Task, name: str, revision: str, variant: str, draft: Path) -> None:
    """Runs in another process, so that this one never pays for importing torch."""
    print(f"Preparing {name} (only once; it can take a few minutes)...", file=sys.stderr)
    result = subprocess.run(
        [sys.executable, "-P", "-m", "app.embedding.convert", task, name, revision, variant, draft],
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "HF_HUB_DISABLE_TELEMETRY": "1"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode:
        lines = result.stderr.strip().splitlines()
        reason = lines[-1] if lines and result.returncode > 0 else "The conversion was killed."
        raise SnipError("model_unavailable", f"Cannot prepare the model {name}. {reason}")


def _revision_to_convert(name: str, revision: str | None) -> str:
    if not os.path.isabs(name):
        return revision or "main"
    if not os.path.isdir(name):
        raise SnipError("model_unavailable", f"There is no model folder at {name}.")
    parts = []
    for path in _model_files(name):
        with path.open("rb") as file:
            parts += [str(path.relative_to(name)), hashlib.file_digest(file, "sha256").hexdigest()]
    content = _digest(*parts)
    if revision not in (None, content):
        raise SnipError(
            "model_unavailable",
            f"The files in {name} are not those of revision {revision}. Put those back, "
            "or re-embed with `snip model switch`.",
        )
    return content


def _folder_state(name: str) -> list[tuple[str, int, int]]:
    """Changes whenever a model folder does, without reading the weights. Empty for a hub id."""
    files = _model_files(name) if os.path.isabs(name) else []
    return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]


def _model_files(folder: str) -> list[Path]:
    """A model keeps its files at the top, and those of its later modules one level down."""
    paths = [*Path(folder).glob("[!.]*"), *Path(folder).glob("[!.]*/[!.]*")]
    return sorted(path for path in paths if path.is_file())


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
