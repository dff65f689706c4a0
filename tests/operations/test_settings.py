import re
from pathlib import Path

import pytest

from app.errors import SnipError
from app.settings import Settings, load_settings


def test_the_page_lists_every_setting_and_no_other():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    listed = set(re.findall(r"^\| `SNIP_(?!TEST_)(\w+)`", page, re.MULTILINE))
    assert listed == {name.upper() for name in Settings.model_fields}


def test_values_are_read_as_people_write_them(monkeypatch):
    monkeypatch.setenv("SNIP_LOG_LEVEL", "WARNING")
    monkeypatch.setenv("SNIP_HOME", "~/links")
    settings = load_settings()
    assert (settings.log_level, settings.home) == ("warning", Path.home() / "links")


@pytest.mark.parametrize("value", ["0", "inf", "nan", "1e12", "soon"])
def test_a_wrong_value_is_refused_by_its_name(monkeypatch, value):
    monkeypatch.setenv("SNIP_STATEMENT_TIMEOUT", value)
    with pytest.raises(SnipError, match="SNIP_STATEMENT_TIMEOUT"):
        load_settings()
