import click

from app.cli.shared import json_option, print_fields, print_json, progress_bar, say
from app.context import Snip, open_snip
from app.upkeep.model_status import ModelStatus, model_status
from app.upkeep.switching import cancel_switch, switch_model


def _show(snip: Snip, as_json: bool) -> None:
    statuses = model_status(snip)
    if as_json:
        print_json(statuses)
    else:
        print_fields(ModelStatus, statuses)


@click.group()
def command() -> None:
    """Show and switch the embedding model."""


@command.command("list")
@json_option
def list_models(as_json: bool) -> None:
    """Show the model in use, and the progress of a switch."""
    with open_snip() as snip:
        _show(snip, as_json)


@command.command()
@click.argument("name")
@json_option
def switch(name: str, as_json: bool) -> None:
    """Re-embed every link with NAME, a hub name or a folder, and then search with it.

    Searches and writes go on meanwhile. Stop it at any time, and run it again to resume.
    """
    with open_snip() as snip:
        try:
            changed = switch_model(snip, name, progress_bar)
        except KeyboardInterrupt:
            say("\nStopped. Run it again to resume, or give it up with `snip model cancel`.")
            raise
        say(f"{name} now serves searches." if changed else f"{name} is already in use.")
        _show(snip, as_json)


@command.command()
@json_option
def cancel(as_json: bool) -> None:
    """Give up a switch that was stopped, and remove the vectors that it made."""
    with open_snip() as snip:
        say(f"Gave up the switch to {cancel_switch(snip)}.")
        _show(snip, as_json)
