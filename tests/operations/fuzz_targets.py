"""What fuzz.py feeds each parser, and what must hold whatever the bytes are."""

import io
import tempfile
import zipfile
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import openpyxl

from app import limits
from app.errors import SnipError
from app.ingest.formats.recognise import open_reader
from app.ingest.reading import FileReading
from app.ingest.records import ReadOptions
from app.ingest.rejects import Rejects
from app.ingest.report import FileReport, Report
from app.ingest.sources import plain_path
from app.keywords.document import analyse_link
from app.keywords.postings import encode_entries
from app.search import query
from app.text import exact
from app.text.analyser import analyse
from app.text.folding import LANGUAGES
from app.text.passages import split_notes

CASES = Path(__file__).parents[1] / "ingest" / "cases"
LONGEST_LEXEME_BYTES = 2046


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: list[bytes]


def text_of(data):
    """As the link model lets it through: no NUL and no lone surrogate."""
    return data.decode(errors="ignore").replace("\0", "")


def language_of(data):
    return LANGUAGES[len(data) % len(LANGUAGES)] if len(data) % 2 else "english"


def check_query(data):
    text, language = text_of(data)[: limits.QUERY], language_of(data)
    parsed = query.parse(text)
    assert all(part in text for part in [*parsed.phrases, *parsed.exclusions])
    assert query.parse(text, operators=False).text == " ".join(text.split())
    query.address_in(parsed.text)
    words, terms = query.terms_of(parsed.text, language)
    assert all(0 <= term.words.start < term.words.stop <= len(words) for term in terms)
    assert any(query.content_words(words, parsed.text, language)) == bool(words)


def check_analyser(data):
    text, language = text_of(data), language_of(data)
    for is_url in False, True:
        for token in analyse(text, language, is_url):
            assert 0 <= token.start < token.end <= len(text)
            assert 0 < len(token.term.encode()) <= LONGEST_LEXEME_BYTES
            assert "\0" not in token.term
    whole = [exact.code_term(text[: limits.CODE]), exact.url_term(text)]
    document = analyse_link([("url", text), ("notes", text)], whole, language)
    assert "\0" not in document.tsvector
    assert dict(encode_entries(0, document)).keys() >= set(whole)


def check_passages(data):
    notes = text_of(data) * (1 + len(data) % 7)
    spans = split_notes(notes)
    assert all(earlier[1] <= later[0] for earlier, later in pairwise(spans))
    kept = "".join(notes[start:end] for start, end in spans)
    assert "".join(kept.split()) == "".join(notes.split())
    assert len(spans) == 1 or all(notes[start:end].strip() for start, end in spans)


def check_file(data, name=""):
    """Either links or a refusal, and a report that can be shown. With a `name`, in a folder."""
    report, file = Report(dry_run=True), FileReport(name="input")
    report.files.append(file)
    options = ReadOptions(base_url="https://docs.example" if name else None)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name or "input").write_bytes(data)
        try:
            path = Path(folder) if name else plain_path(Path(folder, "input"), Path(folder))
            reading = FileReading(open_reader(path, options), options, file, report)
            rows = list(reading.rows(lambda owner: 1, Rejects(report, None), lambda done: None))
            assert len(rows) == file.rows > 0
        except SnipError as error:
            assert error.code == "invalid_file"
    report.model_dump_json()


def workbook_parts():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["url", "title", "created_at", "code"])
    book.active.append(["https://a.example/", "A_x000D_title", "03/04/2026", 7])
    book.save(file)
    with zipfile.ZipFile(file) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


PARTS, SHEET = workbook_parts(), "xl/worksheets/sheet1.xml"


def check_workbook(data):
    """The bytes are the sheet, as a changed archive would hardly ever pass its checksum."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in (PARTS | {SHEET: data}).items():
            archive.writestr(name, content)
    check_file(file.getvalue())


def cases(*patterns):
    return [path.read_bytes() for pattern in patterns for path in sorted(CASES.glob(pattern))]


TEXTS = [
    text.encode()
    for text in (
        '"running shoes" -red 15" - black -20% „zwei Wörter“ -"a b"',
        "https://snip.example:80/SPR-2026-DE/%E2%82%AC%ff?x=parseIsoWeek#c C++ .NET WH-1000XM5",
        "北京大学の図書館 한국어 ภาษาไทย ёлка İstanbul ǅ ﬁ ½ ℃ e\u0301 👩‍👩‍👧 don't U.S.A. 1,000.5",
        "One sentence. Another one!\n\nA paragraph。 And\nlines " * 8,
    )
]
TREES = [
    (
        b'[{"href":"https://a.example/","description":"A","extended":"n",'
        b'"tags":"x y","time":"2026-01-02T03:04:05Z"}]'
    ),
    (
        b'{"roots":{"bar":{"name":"F","type":"folder","children":[{"type":"url","name":"A",'
        b'"url":"https://a.example","date_added":"13300000000000000"}]}}}'
    ),
    (
        b'{"links":[{"url":"a.example","tags":["x",{"name":"y"}],'
        b'"metadata":{"a":[1e3,null]},"version":3}]}'
    ),
]
LINES = b'{"url":"a.example","owner_id":1,"created_at":1.7e9,"model":"m","vectors":[[0.5,1]]}\n' * 2

TARGETS = {
    "query": Target(check_query, TEXTS),
    "analyser": Target(check_analyser, TEXTS),
    "passages": Target(check_passages, TEXTS),
    "tables": Target(check_file, cases("*.csv", "*.txt")),
    "json": Target(check_file, [*TREES, LINES, *cases("*.jsonl")]),
    "bookmarks": Target(check_file, cases("*.html")),
    "url-lists": Target(check_file, [b"# list\nhttps://a.example/x A title\nb.example/y\n"]),
    "workbook": Target(check_workbook, [PARTS[SHEET]]),
    "documents": Target(
        lambda data: check_file(data, "a.md"),
        [b"---\ntitle: 'A'\n---\n# Heading\n```\n# code\n```\nText\n===\n"],
    ),
}
