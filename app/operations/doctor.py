"""Runs every check. One that cannot run is itself a finding, and the others go on."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack

from app.context import Snip, open_snip
from app.database.admin import explained
from app.errors import SnipError
from app.operations import installation
from app.operations.agreement import disagreements, owners_with_rows, repair_owner
from app.operations.findings import Diagnosis, Finding, finding
from app.operations.index_audit import check_indexes, repair_indexes
from app.owners.names import resolve_owner
from app.progress import Advance, no_advance
from app.settings import Settings


def diagnose(
    settings: Settings | None = None,
    *,
    owner: str | None = None,
    data: bool = True,
    repair: bool = False,
    advance: Advance = no_advance,
) -> Diagnosis:
    """`data` reads every link, or with `owner` those of one."""
    with ExitStack() as stack:
        try:
            with explained("open the database"):
                snip = stack.enter_context(open_snip(settings))
        except (SnipError, OSError) as error:
            is_setting = isinstance(error, SnipError) and error.code == "invalid_setting"
            check = "settings" if is_setting else "database"
            return Diagnosis(findings=[finding(check, "fault", str(error))])
        owner_ids = None if owner is None else [resolve_owner(snip.database, owner)]
        findings = _run("versions", installation.check_versions(snip))
        findings += _run("settings", _check_settings(snip), "Nothing is amiss.")
        findings += _run("cluster", installation.check_cluster(snip))
        findings += _run("model", installation.check_model(snip))
        if data:
            findings += _run("data", _check_data(snip, owner_ids, repair, advance))
        findings += _run("indexes", _check_indexes(snip, repair), "All are as they should be.")
        findings += _run("backlog", installation.check_backlog(snip), "No link waits for vectors.")
        return Diagnosis(findings=findings)


def _run(check: str, checking: Iterator[Finding], if_silent: str = "") -> list[Finding]:
    findings: list[Finding] = []
    try:
        with explained(f"check the {check}"):
            findings.extend(checking)
    except SnipError as error:
        findings.append(finding(check, "fault", error.message))
    return [finding(check, "ok", if_silent)] if if_silent and not findings else findings


def _check_settings(snip: Snip) -> Iterator[Finding]:
    yield from installation.check_variables(snip)
    yield from installation.check_server(snip)


def _check_indexes(snip: Snip, repair: bool) -> Iterator[Finding]:
    found = list(check_indexes(snip))
    if repair and found:
        repair_indexes(snip)
        left = list(check_indexes(snip))
        found = [f if f in left else finding(f.check, "repaired", f.message) for f in found]
    yield from found


def _check_data(
    snip: Snip, owner_ids: Collection[int] | None, repair: bool, advance: Advance
) -> Iterator[Finding]:
    owner_ids = owner_ids or owners_with_rows(snip)
    agreeing = 0
    for owner_id in owner_ids:
        left = problems = disagreements(snip, owner_id, advance)
        if problems and repair:
            repair_owner(snip, owner_id, problems)
            left = disagreements(snip, owner_id)
        for check, problem in (problems | left).items():
            message = f"Owner {owner_id}: {problem}."
            yield finding(check, "fault" if check in left else "repaired", message, owner_id)
        agreeing += not left
    if agreeing == len(owner_ids):
        message = f"Links, words, postings, statistics and vectors agree for {agreeing} owner(s)."
        yield finding("data", "ok", message)
