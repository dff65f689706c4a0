"""Coverage-guided fuzzing of the parsers that Snip has of its own. Needs `pip install atheris`.

    python -m tests.operations.fuzz TARGET CORPUS_FOLDER -max_total_time=600
    python -m tests.operations.fuzz TARGET CRASH_FILE

Options are libFuzzer's. fuzz_targets.py has the targets and what each must hold.
"""

import importlib
import sys
from pathlib import Path

import atheris


def main():
    with atheris.instrument_imports(include=["app"]):
        targets = importlib.import_module("tests.operations.fuzz_targets").TARGETS
    if len(sys.argv) < 3 or sys.argv[1] not in targets:
        sys.exit(f"{__doc__}\nTargets: {', '.join(targets)}")
    target, corpus = targets[sys.argv.pop(1)], Path(sys.argv[1])
    if not corpus.is_file():
        corpus.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(target.seeds):
            (corpus / f"seed-{number}").write_bytes(seed)
    defaults = [f"-artifact_prefix={corpus}-", "-timeout=60", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], *defaults, *sys.argv[1:]], target.check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
