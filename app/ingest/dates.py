"""Dates as exports spell them. The order of day and month is a fact about a whole column."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from dateutil import parser

from app.ingest.records import DateOrder, unreadable
from app.ingest.values import PLACEHOLDERS

_NUMBER = re.compile(r"-?\d{1,20}(?:[.,]\d+)?")
_COMPACT = re.compile(r"(?:19|20)\d{6}(?:\d{6})?")
_NUMERIC_DATE = re.compile(r"(?<![\d:./-])(\d\d?) ?([./-]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[./年년-] ?(\d\d?) ?[./月월-] ?(\d\d?)[.日일]?")
_NAMED_MONTH_OR_ISO = re.compile(r"(?i)jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec|\d{4}-\d\d-")
# dateutil reads "GMT+2" as two hours behind, which no export means.
_OFFSET_WITH_NAME = re.compile(
    r"(?i)(:[\d.]+(?: ?[AP]M)?) ?(?:GMT|UTC)? ?([+-]\d\d?(?::?\d\d)?)(?: [A-Z]+| \(.*\))?$"
)
# After a date, 10.30 is half past ten. The parsers would take it for a fraction.
_DOTTED_TIME = re.compile(r"((?:\d{4}|[./-]\d\d?)(?:T|,?\s+(?:at )?))(\d\d?(?:\.\d\d){1,2})(?!\d)")
_LOG_STYLE = re.compile(r"(?<=/\d{4}):")
_ZONE_HOURS = {
    "UTC": 0,
    "GMT": 0,
    "Z": 0,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "JST": 9,
    "EST": -5,
    "EDT": -4,
    "CST": -6,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
}
_UNIX = datetime(1970, 1, 1, tzinfo=UTC)
# A number's size shows its unit: (from, below, epoch, microseconds in a unit).
_COUNTS = [
    (1e4, 8e4, datetime(1899, 12, 30, tzinfo=UTC), 86_400e6),  # spreadsheet days
    (1e8, 1e10, _UNIX, 1e6),
    (1e11, 1e13, _UNIX, 1e3),
    (1e14, 1e16, _UNIX, 1),
    (1e16, 2e16, datetime(1601, 1, 1, tzinfo=UTC), 1),  # Chrome
    (1e17, 1e19, _UNIX, 1e-3),
]
_NO_DATE = {*PLACEHOLDERS, "nat", "0000-00-00", "0000-00-00 00:00:00"}


def parse_date(text: str, order: Callable[[], DateOrder]) -> datetime | None:
    """`order` is asked only for a date whose day and month are both bare numbers."""
    try:
        if _NUMBER.fullmatch(text):
            return _from_number(text)
        text = _DOTTED_TIME.sub(_with_colons, text)
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        if text.lower() in _NO_DATE:
            return None
        return _from_words(text, order)
    except (ValueError, OverflowError):
        raise ValueError(f"{text[:40]!r} is not a date that can be read") from None


def _with_colons(found: re.Match[str]) -> str:
    return found[1] + found[2].replace(".", ":")


def _from_number(text: str) -> datetime | None:
    if _COMPACT.fullmatch(text):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    number = float(text.replace(",", "."))
    if number <= 1:  # what browsers write for "unknown"
        return None
    for low, high, epoch, unit in _COUNTS:
        if low <= number < high:
            return epoch + timedelta(milliseconds=round(number * unit / 1000))
    raise ValueError


def _from_words(text: str, order: Callable[[], DateOrder]) -> datetime:
    if len(text) > 100:
        raise ValueError
    text = " ".join(text.split())
    if found := _YEAR_FIRST.match(text):
        text = f"{date(*map(int, found.groups()))}{text[found.end() :]}"
    elif found := _NUMERIC_DATE.search(text):
        text = f"{text[: found.start()]}{_numeric_date(found, order())}{text[found.end() :]}"
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    if not _NAMED_MONTH_OR_ISO.search(text):
        raise ValueError
    text = _OFFSET_WITH_NAME.sub(r"\1 \2", _LOG_STYLE.sub(" ", text))
    # dateutil fills what is missing from a default, so two defaults expose a partial date.
    one, other = (
        parser.parse(text, default=default, tzinfos=_zone_seconds)
        for default in (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 2, tzinfo=UTC))
    )
    if one != other:
        raise ValueError
    return one


def _zone_seconds(name: str | None, offset: int | None) -> int:
    if offset is None and name and name not in _ZONE_HOURS:
        raise ValueError
    return _ZONE_HOURS[name or "UTC"] * 3600 if offset is None else offset


def _numeric_date(found: re.Match[str], order: DateOrder) -> date:
    parts = dict(zip(order, found.group(1, 3, 4), strict=True))
    year = int(parts["y"])
    if len(parts["y"]) <= 2:
        year += 2000 if year < 69 else 1900
    return date(year, int(parts["m"]), int(parts["d"]))


def find_order(column: Iterable[tuple[int, str]]) -> DateOrder:
    """The one order that fits every (line, date) of a column, or an error that asks for it."""
    fitting: set[DateOrder] = {"dmy", "mdy", "ymd"}
    witness = ""
    doubts: dict[frozenset[DateOrder], str] = {}
    plainly_day_first = True  # as in 24.03.26: dots, and no day that is still to come
    today = datetime.now(UTC).date()
    for line, text in column:
        found = None if _YEAR_FIRST.match(text) else _NUMERIC_DATE.search(text[:100])
        readings = _readings(found) if found else {}
        if not found or not readings:
            continue
        plainly_day_first &= found[2] == "." and readings.get("dmy", date.max) <= today
        where = f"{text[:40]!r} on line {line}"
        if fitting.isdisjoint(readings):
            raise unreadable(
                f"its dates mix two orders: {witness} and {where}; choose one with"
                " --date-order dmy or --date-order mdy, and the others are rejected"
            )
        if not fitting <= readings.keys():
            fitting, witness = fitting & readings.keys(), where
        for one in fitting:
            for other in fitting:
                if readings[one] != readings[other]:
                    doubts.setdefault(frozenset([one, other]), where)
    if plainly_day_first:
        fitting.discard("ymd")
    for orders, where in doubts.items():
        if orders <= fitting:
            choices = " or ".join(f"--date-order {order}" for order in sorted(fitting))
            raise unreadable(f"the date {where} can be read in more than one way; give {choices}")
    return min(fitting)


def _readings(found: re.Match[str]) -> dict[DateOrder, date]:
    orders: list[DateOrder] = ["dmy", "mdy"]
    # 24/03/15 may begin with its year, unless that year is still to come.
    if len(found[1]) == 2 and not datetime.now(UTC).year % 100 < int(found[1]) < 69:
        orders.append("ymd")
    readings = {}
    for order in orders:
        with suppress(ValueError):
            readings[order] = _numeric_date(found, order)
    return readings
