"""Which column holds which field: the one table of aliases."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from app.errors import SnipError
from app.ingest.records import ColumnChoices

# Names are compared without case, accents, spaces and punctuation. The earlier one wins.
_DESTINATIONS = """destinationurl longurl originalurl targeturl destination longlink
    destinationlink originallink redirecturl redirectto fullurl zielurl"""
_ALIASES = {
    "url": f"""{_DESTINATIONS} url href uri articleurl resolvedurl givenurl pageurl linkurl
        bookmarkurl weburl websiteurl sourceurl target link hyperlink permalink website webaddress
        address lien enlace adresse""",
    "code": """code shortcode keyword slug slashtag backhalf alias customalias shortkey key
        linkcode customslug""",
    "short_url": """customlink custombitlink custombitlinks customlinks shortlink shorturl bitlink
        shortenedurl shortenedlink tinyurl kurzlink""",
    "domain": "domain shortdomain customdomain",
    "title": """title linktitle pagetitle articletitle resolvedtitle giventitle name linkname
        headline titel titre titulo titolo""",
    "notes": """notes note description extended excerpt articleexcerpt selection
        notizen notiz beschreibung notas descripcion""",
    "tags": """tags tag tagnames taglist labels keywords documenttags manualtags
        schlagworter etiquettes etiquetas""",
    "created_at": """createdat created datecreated createddate creationdate createdon createdtime
        creationtime createdatutc createdutc datecreatedutc timeadded dateadded adddate added
        addedat addedon savedat saveddate datesaved saved timestamp datetime date time erstellt
        erstelltam datum datedecreation fecha""",
    "metadata": "metadata",
    "version": "version",
    "owner_id": "ownerid",
    "model": "model",
    "vectors": "vectors",
}
ALIASES = {field: names.split() for field, names in _ALIASES.items()}
# These count only where a file has none of the above for the field.
_LAST_RESORTS = {
    "notes": ["text", "content", "body", "summary", "abstract", "desc", "comment", "comments"],
    "tags": ["label", "categories", "category"],
}
# Of these fields, every matching column is read. Of the others, only the best.
_SEVERAL = ("notes", "tags", "short_url")
_NOT_A_LETTER = re.compile(r"[\W_]+")


class Layout(NamedTuple):
    """How to read the rows that have a certain set of columns."""

    columns: dict[str, tuple[str, ...]]  # by field
    pinboard: bool


def plain_name(name: str) -> str:
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKD", name[:200]).casefold())


def find_layout(names: tuple[str, ...], choices: ColumnChoices, url_column: str = "") -> Layout:
    # The cache outlives the file, so a server must not keep huge names in it.
    is_small = len(names) + sum(map(len, names)) < 10_000
    return (_layout if is_small else _layout.__wrapped__)(names, choices, url_column)


@lru_cache(maxsize=256)
def _layout(names: tuple[str, ...], choices: ColumnChoices, url_column: str) -> Layout:
    free = {plain_name(name): name for name in reversed(names)}
    present = set(free)
    columns: dict[str, tuple[str, ...]] = {}
    for field, choice in choices:
        if not choice:
            columns[field] = ()
        for name in names:
            if is_chosen(name, choice):
                columns[field] = (*columns.get(field, ()), name)
                free.pop(plain_name(name), None)
    if url_column:
        columns.setdefault("url", (url_column,))

    def take(field: str, aliases: Iterable[str]) -> None:
        found = [alias for alias in aliases if alias in free]
        if found and field not in columns:
            columns[field] = tuple(map(free.pop, found if field in _SEVERAL else found[:1]))

    pinboard = {"href", "description"} <= present and present.isdisjoint(ALIASES["title"])
    if pinboard:
        take("title", ["description"])
    if not present.isdisjoint(_DESTINATIONS.split()) or (
        "target" in present and "url" not in present
    ):
        # Beside a destination, these are the short link.
        take("url", ALIASES["url"])
        take("short_url", [*ALIASES["short_url"], "link"])
        if present.isdisjoint(ALIASES["code"]):
            take("short_url", ["source"] if "target" in present else [])
            take("short_url", ["url"] if present & {"longurl", "destinationurl"} else [])
    if "vectors" not in present:
        columns["model"] = ()
    if not present.isdisjoint(["isarchived", "isread", "mimetype"]):
        free.pop("content", None)  # read-later tools keep a whole page's markup there
    for field, aliases in [*ALIASES.items(), *_LAST_RESORTS.items()]:
        take(field, aliases)
    return Layout({field: found for field, found in columns.items() if found}, pinboard)


def has_url(names: Iterable[str], choices: ColumnChoices) -> bool:
    return "url" in find_layout(tuple(names), choices).columns


def is_chosen(name: str, choice: str) -> bool:
    """Whether `--map` means this column, by its name or, for one without, by its number."""
    return bool(choice) and plain_name(name) in (plain_name(choice), f"column{choice}")


def parse_choices(texts: Iterable[str]) -> ColumnChoices:
    """Read FIELD=COLUMN pairs. The other way round is understood too."""
    choices = []
    for text in texts:
        field, equals, column = (part.strip() for part in text.partition("="))
        if field not in ALIASES:
            field, column = column, field
        if not equals or field not in ALIASES:
            raise SnipError(
                "invalid_request",
                f"{text!r} is not FIELD=COLUMN; the fields are {', '.join(ALIASES)}",
            )
        choices.append((field, column))
    return tuple(choices)


def no_url_column(names: Iterable[str]) -> str:
    listed = ", ".join(name[:40] for name in list(names)[:20])
    return f"no links: there is no url column among {listed}; name it with --map url=COLUMN"
