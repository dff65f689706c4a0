import sys

import click

from app.cli.shared import json_option, owner_option, print_json, print_table, progress_bar, say
from app.operations.doctor import diagnose


@click.command()
@owner_option(required=False)
@click.option("--quick", is_flag=True, help="Leave out the check that reads every link.")
@click.option("--repair", is_flag=True, help="Rebuild what is derived from the links and is wrong.")
@json_option
def command(owner: str | None, quick: bool, repair: bool, as_json: bool) -> None:
    """Check versions, settings, the model, the stored data, indexes and the backlog.

    It is safe beside a running service. The exit status is 1 for a fault, and 0 for mere advice.
    """
    with progress_bar("Checking", None) as advance:
        diagnosis = diagnose(owner=owner, data=not quick, repair=repair, advance=advance)
    if as_json:
        print_json(diagnosis)
    else:
        rows = ([found.status, found.check, found.message] for found in diagnosis.findings)
        print_table(["status", "check", "finding"], rows)
    if not repair and any(
        found.status == "fault" and (found.owner_id or found.check == "indexes")
        for found in diagnosis.findings
    ):
        say("`snip doctor --repair` rebuilds this from the links.")
    sys.exit(0 if diagnosis.ok else 1)
