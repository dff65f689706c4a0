"""CSV and workbooks, as people and spreadsheets save them."""

import gzip
import io
import zipfile
from datetime import date

import openpyxl
import pytest

from app.errors import SnipError
from app.ingest import limits
from app.ingest.columns import parse_choices

A, B = "https://example.com/a", "https://example.com/b"
PLAIN = f"code,url,title\n007,{A},Größen und Maße\nb,{B},NA\n"
SAME = {
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "spaces": PLAIN.replace(",", " , "),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "sep line": "sep=;\n" + PLAIN.replace(",", ";"),
    "title rows": f"Links\nURL,{A}\nExported,today\n\n" + PLAIN,
    "group names": "Link,,Text\n" + PLAIN,
    "empty rows": PLAIN.replace("\n", "\n,,\n  \n"),
    "two exports joined": PLAIN + PLAIN,
    "in a fence": f"```csv\n{PLAIN}```\n",
    "gzip": gzip.compress(PLAIN.encode()),
    **{name: PLAIN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "cp1252")},
}


@pytest.mark.parametrize("variant", SAME)
def test_same_links(read, variant):
    report = read(SAME[variant])
    assert report.whole
    links = [(link["code"], link["url"], link["title"]) for link in report.preview]
    assert links == [("007", A, "Größen und Maße"), ("b", B, "NA")]


@pytest.mark.parametrize(
    ("title", "encoding"),
    [
        ("Café", "cp1252"),
        ("it’s £5 – today", "cp1252"),
        ("Rebajas de otoño", "cp1252"),
        ("£5 off", "cp1252"),
        ("naïve résumé", "cp1252"),
        ("Café Größe – 5€", "cp1252"),
        ("Così è", "cp1252"),
        ("Dobrý večer", "cp1250"),
        ("Příliš žluťoučký kůň", "cp1250"),
        ("Łódź", "cp1250"),
        ("Wiosenna wyprzedaż książek", "cp1250"),
        ("Весенняя распродажа", "cp1251"),
        ("春のセールのお知らせ", "cp932"),
    ],
)
def test_one_title_in_an_old_encoding_after_many_plain_rows(column, title, encoding):
    rows = "".join(f"{A}{n},Plain title\n" for n in range(3000))
    assert column(f"url,title\n{rows}{B},{title}\n".encode(encoding), "title")[-1] == title


def test_bytes_of_another_encoding_fail_their_row(read):
    report = read(f"url,title\n{A},Café\n".encode() + b"https://b.example,\xe9\n", encoding="utf-8")
    assert [link["title"] for link in report.preview] == ["Café"]
    assert [(e.line, "--encoding" in e.message) for e in report.errors] == [(3, True)]


@pytest.mark.parametrize(
    "row",
    [f'x,{A},"Never closed', f"x,{A},One, two", "x,N/A,T", f"x,{A},{'t' * 2001}", "Total,,3"],
    ids=["quote", "comma", "no address", "long", "footer"],
)
def test_a_bad_row_costs_only_itself(read, row):
    report = read(f'code,url,title\na,{A},"Two\nlines"\n{row}\nb,{B},B\nc,{B},"C"\n')
    assert [link["code"] for link in report.preview] == ["a", "b", "c"]
    assert [error.line for error in report.errors] == [4]


def test_quotes_in_a_file_that_never_quotes(column):
    assert column(f'url\ttitle\n{A}\t"Best" shoes\n{B}\t15" tyre', "title") == [
        '"Best" shoes',
        '15" tyre',
    ]


def test_a_single_column_keeps_commas(column):
    assert column(f"url\n{A},1\n{B}\n", "url") == [f"{A},1", B]


@pytest.mark.parametrize("cell", ['"a, b"', "a|b", "a;b", "\"['a', 'b']\"", '"{a,b}"'])
def test_tag_spellings(column, cell):
    assert column(f"url,tags\n{A},{cell}", "tags") == [["a", "b"]]


@pytest.mark.parametrize(
    "content",
    [
        f"a,{A},One\nb,{B},Two",
        f"{A},One\n{B},Two",
        f"{A},Title one\n{B}?x=1,Title two",
        f"{A}?x=1;Title\n{B}?x=1;Title",
        f"{A},12\n{B},7",
    ],
)
def test_a_table_without_header_asks_for_one(refusal, content):
    assert "--map" in refusal(content)


def test_map(read, column):
    assert column(f"a,{A}\nb,{B}", "code", columns=parse_choices(["url=2", "code=1"])) == ["a", "b"]
    content = f"ref,to,from,date\nr,{A},{B},soon"
    report = read(content, columns=parse_choices(["code=Ref", "to=url", "created_at="]))
    assert report.files[0].columns == {"ref": "code", "to": "url"}
    assert report.files[0].ignored_columns == ["from", "date"]
    with pytest.raises(SnipError, match="no column 'Nome'"):
        read(PLAIN, columns=parse_choices(["title=Nome"]))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
        sheet["B3"].number_format = "000"
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_workbook(read):
    first = [[], [None, "Code", "URL", "Created"], [None, 7, A, date(2026, 3, 4)], [None, 8]]
    report = read(workbook(About=[["Notes"]], March=first, April=[["url", "code"], [B, 12.0]]))
    links = [(link["code"], link["created_at"]) for link in report.preview]
    assert links == [("007", "2026-03-04T00:00:00Z"), ("12", None)]
    assert [(error.file, error.line) for error in report.errors] == [("input/March", 4)]
    assert [row.name for row in report.skipped_rows] == ["About"]


def archive(name, content):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as zipped:
        zipped.writestr(name, content)
    return saved.getvalue()


REFUSED = {
    "empty": (b"", "no links"),
    "header only": ("code,url\n", "no links"),
    "all rejected": ("code,url\na,\n", "no links"),
    "prose": ("Dear all,\nhello.\n", "no links"),
    "binary": (bytes(range(256)) * 9, "no links"),
    "empty workbook": (workbook(Only=[]), "no links"),
    "cut workbook": (workbook(Only=[["url"], [A]])[:-99], "damaged"),
    "cut gzip": (gzip.compress(PLAIN.encode())[:-9], "incomplete"),
    "zip": (archive("links.csv", PLAIN), "unpack it"),
    "xls": (b"\xd0\xcf\x11\xe0\xa1\xb1", "old"),
    "gzip bomb": (gzip.compress(b"\n" * 3_000_000), "unpacks to more"),
    "zip bomb": (archive("xl/workbook.xml", b" " * 3_000_000), "unpacks to more"),
    "wide": ("url" + ",x" * 2000 + f"\n{A}", "2,000 columns"),
    "long line": (PLAIN + "x" * 200_000, "line 4 starts a record"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_refused(refusal, monkeypatch, kind):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1_000_000)
    monkeypatch.setattr(limits, "RECORD_CHARACTERS", 100_000)
    content, words = REFUSED[kind]
    assert words in refusal(content)


@pytest.mark.parametrize("pad", ["", "a", "aa"])
@pytest.mark.parametrize("words", ["这是一个很长的笔记。", "Этодлиннаязаметка"], ids=["zh", "ru"])
def test_long_utf8_lines(column, pad, words):
    assert column(f"url,notes\n{A}{pad},{words * 6000}\n{B},é", "notes") == [
        (words * 99)[:500],
        "é",
    ]


def test_a_stray_byte_in_utf8_fails_only_its_row(read):
    report = read(f"url,title\n{B},cut ".encode() + b"\xe2\x80\n" + f"{A},Café Müller".encode())
    assert [link["title"] for link in report.preview] == ["Café Müller"]
    assert [error.line for error in report.errors] == [2]


@pytest.mark.parametrize("blank", ["-", "N/A", "null"])
def test_a_placeholder_is_no_short_link(column, blank):
    content = f"Bitlink,Custom Link,Long URL\nbit.ly/a,{blank},{A}\nbit.ly/b,{blank},{B}"
    assert column(content, "code") == ["a", "b"]


@pytest.mark.parametrize("shape", ["{url},{title}", "{title},{url}", "{url}\t{title}\ttags"])
@pytest.mark.parametrize("between", [[], ["Plain"]])
def test_two_stray_quotes_swallow_no_rows(read, shape, between):
    titles = ['"Best shoes', *between, 'Monitor 27"', "Last"]
    rows = [shape.format(url=f"{A}{n}", title=title) for n, title in enumerate(titles)]
    report = read("\n".join([shape.format(url="url", title="title"), *rows]))
    assert [link["title"] for link in report.preview] == titles[1:]
    assert [error.line for error in report.errors] == [2]


@pytest.mark.parametrize("shape", ["{url},{notes}", "{notes},{url}", "{url},{notes},tags"])
def test_notes_may_list_urls(column, shape):
    notes = f"See\n{B}\n{B}2"
    content = (
        shape.format(url="url", notes="notes") + "\n" + shape.format(url=A, notes=f'"{notes}"')
    )
    assert column(content, "notes") == [notes]


def test_a_data_row_never_becomes_the_header(column):
    content = "url,client,kind\na.com/1,Acme,blog\nb.com/2,Name,Website"
    assert column(content, "url") == ["https://a.com/1", "https://b.com/2"]


def test_links_on_a_sheet_without_header_are_rejected(read):
    report = read(workbook(First=[["url"], [A]], More=[[B, "One"], [f"{B}2", "Two"]]))
    assert [(error.file, error.line) for error in report.errors] == [
        ("input/More", 1),
        ("input/More", 2),
    ]
    assert (report.links, report.whole) == (1, False)
