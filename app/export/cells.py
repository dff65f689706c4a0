"""Text in a CSV cell: safe in a spreadsheet, and exactly the same when it is read again."""

import re

_FORMULA = re.compile(r"'*[=+\-@\t\r＝＋－＠]")


def _has_outer_space(text: str) -> bool:
    core = text.strip("'")
    return core != core.strip()


def to_cell(text: str) -> str:
    """Put an apostrophe before a formula, and two around text whose outer spaces matter."""
    if _has_outer_space(text):
        return f"'{text}'"
    return f"'{text}" if _FORMULA.match(text) else text


def from_cell(cell: str) -> str:
    """Trim a cell and undo `to_cell`. Other tools guard formulas with the same apostrophe."""
    cell = cell.strip()
    if not cell.startswith("'"):
        return cell
    if cell.endswith("'") and _has_outer_space(cell):
        return cell[1:-1]
    return cell[1:] if _FORMULA.match(cell) else cell
