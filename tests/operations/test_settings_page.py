import re
from pathlib import Path

from app.settings import Settings


def test_the_page_lists_every_setting_and_no_other():
    page = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()
    listed = set(re.findall(r"^\| `SNIP_(?!TEST_)(\w+)`", page, re.MULTILINE))
    assert listed == {name.upper() for name in Settings.model_fields}
