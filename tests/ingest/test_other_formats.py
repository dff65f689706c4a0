"""JSON, bookmark HTML, lists of URLs and folders."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from app import limits

A, B = "https://example.com/a", "https://example.com/b"
LINKS = [{"url": A, "metadata": {"links": [{"url": "https://no.example"}]}}, {"url": B}]
LINES = "".join(json.dumps(link) + "\n" for link in LINKS)
BOTH = {
    "lines": LINES,
    "lines with commas": LINES.replace("\n", ",\r\n"),
    "lines in a fence": f"```json\n{LINES}```\n",
    "array": json.dumps(LINKS),
    "array of lines": "[\n" + ",\n".join(map(json.dumps, LINKS)) + "\n]",
    "array of strings": json.dumps([A, B]),
    "indented objects": "".join(json.dumps(link, indent=2) for link in LINKS),
    "wrapped": json.dumps({"user": {"url": "https://me.example", "id": 1}, "links": LINKS}),
    "wrapped twice": json.dumps({"shortUrls": {"data": LINKS, "pagination": {"page": 1}}}),
    "wrapped in any name": json.dumps({"mine": LINKS}, indent=1),
    "wrapper with a url": json.dumps({"url": "https://me.example", "items": LINKS}),
    "keyed": json.dumps({"links": {"link_1": LINKS[0], "link_2": LINKS[1]}}),
    "collections": json.dumps({"collections": [{"name": "c", "links": LINKS}, {"links": []}]}),
    "children before the url": json.dumps([{"children": [], **link} for link in LINKS]),
    "with an API's own links": json.dumps(
        [{"links": {"self": {"href": "https://api.example/1"}}, **link} for link in LINKS]
    ),
    "with a list of them": json.dumps(
        [{"links": [{"href": "https://api.example/1"}], **link} for link in LINKS]
    ),
    "a link's children": json.dumps([{"url": B, "children": [{"url": A}]}]),
    "utf-16": json.dumps(LINKS).encode("utf-16"),
    "list": f"# mine\n{A}\n\n  example.com/b\n",
    "list with titles": f"{A} | One, two\n{B}\tThree",
    "markdown": f"- [One]({A}) - good\n- <{B}>",
    "page": f"<html><ol><li><a href='{A}'><b>x</b></a><li><a href={B}>y</a><a href='#top'>z</a>",
}


@pytest.mark.parametrize("shape", BOTH)
def test_shapes(column, shape):
    assert column(BOTH[shape], "url") == [A, B]


def test_broken_json_lines_cost_only_themselves(read):
    report = read(f'{{"url": "{A}", "ti\n{LINES}[1]\n{{"title": "x"}}\n{{"url": ["x"]}}\n')
    assert report.links == 2
    assert [error.line for error in report.errors] == [1, 4, 5, 6]


def test_rows_of_a_document_have_their_lines(read):
    report = read(json.dumps([{"url": A}, {"title": "x"}, 5], indent=1))
    assert [error.line for error in report.errors] == [5, 8]


def test_a_broken_document_loads_nothing(refusal):
    assert "not valid JSON at line" in refusal(json.dumps(LINKS, indent=1)[:-9])
    assert "nested" in refusal("[" * 100_000)
    assert "nested" in refusal('{"links":' * 100_000)
    assert "--map url=" in refusal('[{"name": "fern"}]')


def test_browser_json(read):
    chrome = {"type": "url", "name": "C", "url": A, "date_added": "13411699200000000"}
    folder = {"children": [chrome, {"children": [], "type": "folder"}], "type": "folder"}
    (link,) = read(json.dumps({"roots": {"bookmark_bar": folder}, "version": 1})).preview
    assert (link["title"], link["created_at"]) == ("C", "2026-01-01T00:00:00Z")

    place = {"type": "text/x-moz-place", "uri": A, "keyword": "k", "dateAdded": 1767225600000000}
    children = [place, {**place, "uri": "place:sort=8"}, {"type": "text/x-moz-place-separator"}]
    report = read(json.dumps({"type": "text/x-moz-place-container", "children": children}))
    assert (report.links, report.skipped, report.rejected) == (1, 1, 0)
    assert report.preview[0]["code"] != "k"
    assert report.preview[0]["created_at"] == "2026-01-01T00:00:00Z"


BOOKMARKS = f"""<!DOCTYPE NETSCAPE-Bookmark-file-1>
<DL><p>
<DT><H3>Work</H3>
<DD>About the folder
<DL><p>
<DT><A HREF="{A}?a=1&amp;b=2&para=3" TAGS="x">a > b <!-- &lt;c&gt;</A>
<DD>See <a href="https://cited.example">this</a>
<DT><A HREF="javascript:if(a>b)go()">Bookmarklet</A>
</DL><p>
<DT><A HREF="{B}" ADD_DATE="0">Last</A>
</DL><p>"""


def test_bookmarks(read, column):
    report = read(BOOKMARKS)
    assert [(link["url"], link["title"], link["notes"]) for link in report.preview] == [
        (f"{A}?a=1&b=2&para=3", "a > b <!-- <c>", 'See <a href="https://cited.example">this</a>'),
        ("https://cited.example", None, None),
        (B, "Last", None),
    ]
    assert [(row.line, row.name[:11]) for row in report.skipped_rows] == [(8, "Bookmarklet")]
    assert column(BOOKMARKS, "tags", columns=(("tags", "folder"),)) == [["Work"], None, None]


def test_many_bookmarks_keep_their_lines(read):
    items = "".join(f'<DT><A HREF="{A}{n}">T</A>\r\n<DD>N\r\n' for n in range(5000))
    report = read(f'<DL>\r\n{items}<DT><A HREF="place:x">P</A>')
    assert (report.links, report.skipped_rows[0].line) == (5000, 10_002)


def test_folder(read, refusal, tmp_path):
    folder = tmp_path / "docs"
    (folder / "how to").mkdir(parents=True)
    (folder / "how to" / "a.md").write_text("```\n# code\n```\n# Returns\n\nWithin a month.")
    (folder / "b.md").write_text('---\ntitle: "Stated"\n---\nBody')
    (folder / "c.TXT").write_text("Größe", encoding="utf-16")
    (folder / "d.png").write_bytes(b"")
    (tmp_path / "private.txt").write_text("Private")
    (folder / "e.txt").symlink_to(tmp_path / "private.txt")
    report = read(folder, base_url="https://docs.example/")
    assert [(link["url"], link["title"], link["notes"][-5:]) for link in report.preview] == [
        ("https://docs.example/b.md", "Stated", "Body"),
        ("https://docs.example/c.TXT", "c", "Größe"),
        ("https://docs.example/how%20to/a.md", "Returns", "onth."),
    ]
    assert [row.name for row in report.skipped_rows] == ["d.png", "e.txt"]
    assert "--base-url" in refusal(folder)


def test_a_file_name_in_another_encoding_can_be_reported(read, tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.md")).write_text("x" * (limits.NOTES + 1))
    report = json.loads(read(tmp_path, base_url="https://docs.example").model_dump_json())
    assert [error["file"] for error in report["errors"]] == [f"{tmp_path.name}/caf?.md"]


SAMPLES = [path.read_bytes() for path in sorted((Path(__file__).parent / "cases").glob("[!.]*"))]
SAMPLES += [text.encode() for text in (BOOKMARKS, *BOTH.values()) if isinstance(text, str)]
NOISE = st.binary(max_size=4) | st.sampled_from([bytes([c]) for c in b'"\n\r,;[]{}<>\\\0:'])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(SAMPLES), st.lists(st.tuples(st.integers(0, 600), st.integers(0, 9), NOISE)))
def test_damage_gives_links_or_a_reason(read, tmp_path, content, edits):
    for position, cut, noise in edits:
        start = position % (len(content) + 1)
        content = content[:start] + noise + content[start + cut :]
    report = read(content, owner_id=1, rejects=tmp_path / "rejects")
    assert bool(report.links) != bool(json.loads(report.model_dump_json())["files"][0]["error"])


def test_a_bad_row_before_the_first_link_is_counted(read):
    report = read(json.dumps({"export": [{"title": "x"}, {"url": A}], "users": [{"id": 1}]}))
    assert (report.links, [error.message for error in report.errors]) == (1, ["url: is missing"])


def test_a_long_list_in_a_collection(column):
    urls = [f"{A}{n}" for n in range(1500)]
    assert column(json.dumps([{"links": urls, "name": "c"}]), "url") == urls


@pytest.mark.parametrize(
    "ends", [["/Washington,_D.C.", "/Paris,_Texas"], ["/@48.1,-11.5,12z"], ["?ids=1,2"], [";id=1"]]
)
def test_listed_urls_keep_their_commas(column, ends):
    urls = [A + end for end in ends]
    assert column("\n".join(urls), "url") == urls


def test_a_title_never_becomes_part_of_a_listed_url(read):
    report = read(f"{A}\n{B}\n{A}2,Title one")
    assert (report.links, [error.line for error in report.errors]) == (2, [3])
