import re
from pathlib import Path

import click
import pytest

from app.cli.main import COMMANDS, main
from app.errors import CATALOGUE
from app.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_is_in_the_manual(name):
    command = main.get_command(click.Context(main), name)
    assert command.help
    lines = [line for line in MANUAL.splitlines() if f"snip {name}" in line]
    assert lines
    for subname, subcommand in getattr(command, "commands", {}).items():
        assert subcommand.help
        assert any(re.search(rf"\b{subname}\b", line) for line in lines), subname


def test_every_setting_and_error_code_is_in_the_manual():
    names = [f"SNIP_{name.upper()}" for name in Settings.model_fields] + list(CATALOGUE)
    assert [name for name in names if f"`{name}`" not in MANUAL] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
