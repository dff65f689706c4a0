import math
from pathlib import Path

import click
import numpy as np

from app.cli.shared import (
    json_option,
    owner_id_of,
    owner_option,
    print_json,
    print_table,
    progress_bar,
    say,
)
from app.context import open_snip
from app.evaluation.calibration import Calibration, calibrate, store_threshold
from app.evaluation.judged import csv_questions

_BINS = 10
_BAR = 20


def _print(result: Calibration) -> None:
    groups = result.answerable, result.unanswerable
    edges = np.histogram_bin_edges(np.concatenate(groups), _BINS)
    counts = np.array([np.histogram(group, edges)[0] for group in groups])
    print_table(
        ["relevance", "answerable", "unanswerable"],
        [
            [
                f"{edge:+.2f}",
                *(f"{'#' * math.ceil(_BAR * n / counts.max())} {n or ''}" for n in row),
            ]
            for edge, row in zip(edges, counts.T, strict=False)
        ],
    )
    notes = {result.default.threshold: "default", result.best.threshold: "best"}
    choices = {c.threshold: c for c in (*result.trade_off, result.default, result.best)}
    click.echo()
    print_table(
        ["threshold", "answerable kept", "unanswerable refused", ""],
        [
            [f"{at:+.3f}", f"{choice.answered:.0%}", f"{choice.refused:.0%}", notes.get(at, "")]
            for at, choice in sorted(choices.items())
        ],
    )
    if result.missed:
        say(f"Left out, as no right code is among their first 10 hits: {len(result.missed)}.")


@click.command()
@click.argument(
    "questions", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@owner_option(required=False)
@click.option(
    "--save",
    type=click.Choice(["owner", "model"]),
    help="Store the threshold for this owner, or for all who use the model.",
)
@click.option("--threshold", type=float, help="Store this threshold instead of the best one.")
@click.option("--reset", is_flag=True, help="Forget the threshold that --save names.")
@json_option
def command(
    questions: Path | None,
    owner: str | None,
    save: str | None,
    threshold: float | None,
    reset: bool,
    as_json: bool,
) -> None:
    """Choose the relevance gate's threshold from real questions.

    QUESTIONS is a CSV with the columns query and code. Leave the code empty where none of the
    owner's links answers the question. Nothing is stored without --save.
    """
    if not questions and threshold is None and not reset:
        raise click.UsageError("Give a CSV of questions, or --threshold, or --reset.")
    if (reset or threshold is not None) and not save:
        raise click.UsageError("--threshold and --reset need --save owner or --save model.")
    if threshold is not None and (reset or not math.isfinite(threshold)):
        raise click.UsageError("--threshold takes a finite number, and does not go with --reset.")
    if (questions or save == "owner") and not owner:
        raise click.UsageError("Name the owner with --owner.")
    report = {}
    with open_snip() as snip:
        owner_id = owner_id_of(snip, owner) if owner else None
        if questions and owner_id:
            asked = csv_questions(questions)
            with progress_bar("Searching", len(asked), "questions") as advance:
                result = calibrate(snip, owner_id, asked, advance)
            report = result.model_dump()
            if not as_json:
                _print(result)
            if threshold is None and not reset:
                threshold = result.best.threshold
        if save:
            store_threshold(snip, threshold, owner_id if save == "owner" else None)
            say(f"The {save}'s threshold is now {'the default' if reset else threshold}.")
        else:
            say("Nothing was stored. Add --save owner or --save model to use the best threshold.")
    if as_json:
        print_json({**report, "saved": save and {"for": save, "threshold": threshold}})
