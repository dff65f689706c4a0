"""The cache of prepared models: one folder for each revision, which appears whole or not at all."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

from app.embedding.card import Card, Task
from app.errors import SnipError
from app.settings import Settings

LAYOUT = 1  # Raise this when the converter's output changes, so that models are converted again.
_CONVERTER_ENVIRONMENT = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",  # Or transformers asks the hub to convert old models.
    "OMP_WAIT_POLICY": "PASSIVE",  # Spinning threads crawl on a machine that has other work.
}


def canonical_name(name: str) -> str:
    """An absolute folder, or a hub id with its organisation."""
    path = Path(name)
    if path.is_absolute() or name.startswith((".", "~/")) or path.is_dir():
        return str(path.expanduser().resolve())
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
        for abandoned in shelf.glob("draft-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        # A new name each time: the converter of a killed process may still be writing.
        draft = shelf / f"draft-{uuid.uuid4().hex}"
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
        env={**os.environ, **_CONVERTER_ENVIRONMENT, "PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if result.returncode:
        lines = result.stderr.strip().splitlines()
        reason = lines[-1] if lines and result.returncode > 0 else "The conversion was killed."
        raise SnipError("model_unavailable", f"Cannot prepare the model {name}. {reason}")


def _revision_to_convert(name: str, revision: str | None) -> str:
    if not Path(name).is_absolute():
        return revision or "main"
    if not Path(name).is_dir():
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
    files = _model_files(name) if Path(name).is_absolute() else []
    return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]


def _model_files(folder: str) -> list[Path]:
    """A model keeps its files at the top, and those of its later modules one level down."""
    paths = [*Path(folder).glob("[!.]*"), *Path(folder).glob("[!.]*/[!.]*")]
    return sorted(path for path in paths if path.is_file())


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
