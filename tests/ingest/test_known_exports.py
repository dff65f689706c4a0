"""Exports of other tools: the awkward cases beside this file, and real ones where present."""

import csv
import json
from pathlib import Path

import pytest

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_case(read, name):
    expected, report = EXPECTED[name], read(CASES / name)
    assert expected.get("error_mentions", "") in (report.files[0].error or "")
    assert [error.line for error in report.errors] == expected.get("rejected_lines", [])
    for link, wanted in zip(report.preview, expected.get("links", []), strict=True):
        link["created_at"] = (link["created_at"] or "")[:10]
        assert {field: link[field] for field in wanted} == wanted


def test_real_exports_have_the_counts_of_their_manifest(read, shared_data):
    folder = shared_data / "exports"
    with (folder / "MANIFEST.tsv").open(encoding="utf-8") as manifest:
        entries = list(csv.DictReader(manifest, delimiter="\t"))
    assert entries
    for entry in entries:
        report = read(folder / entry["file"])
        error = report.files[0].error
        if entry["format"].endswith(("rss", "xml")):
            assert "XML or RSS" in error
        elif entry["http_links"] == "0":
            assert "no links" in error
        else:
            counts = report.links, report.links + report.duplicates
            assert counts == (int(entry["distinct_http_urls"]), int(entry["http_links"])), entry
            assert report.whole, (entry, report.errors)


U = "https://example.com/a"
TOOLS = {
    "bitly": (
        (
            "Link,Custom Link,Date created,Title,Destination URL,Engagements\n"
            f"bit.ly/3xYz,,2026-03-04 10:00:00 +0000 UTC,Sale,{U},4"
        ),
        {"domain": "bit.ly", "code": "3xYz", "title": "Sale", "created_at": "2026-03-04T10:00:00Z"},
    ),
    "bitly, custom": (
        f'Bitlink,Custom Link,Long URL\nbit.ly/3xYz,"https://go.example/Sale, bit.ly/s",{U}',
        {"domain": "go.example", "code": "Sale"},
    ),
    "dub": (
        f"Short link,Destination URL,Tags\nhttps://dub.sh/docs/api,{U},'@team",
        {"domain": "dub.sh", "code": "docs/api", "tags": ["@team"]},
    ),
    "shlink": (
        f"domain,shortCode,shortUrl,longUrl\n,x7,https://snp.example/x7,{U}",
        {"domain": "", "code": "x7"},
    ),
    "yourls": (f"source,target,hits\n/007,{U},3", {"domain": "", "code": "007"}),
    "raindrop": (
        (
            "id,title,note,excerpt,url,folder,tags,created\n"
            f'81,T,Mine,Theirs,{U},Work,"a, b",2026-03-04T10:00:00.000Z'
        ),
        {"notes": "Mine\n\nTheirs", "tags": ["a", "b"]},
    ),
    "instapaper": (
        f'URL,Title,Selection,Folder,Timestamp,Tags\n{U},T,Quote,Unread,1767225600,"[""a, b""]"',
        {"notes": "Quote", "tags": ["a, b"], "created_at": "2026-01-01T00:00:00Z"},
    ),
    "pinboard": (
        json.dumps([{"href": U, "description": "T", "extended": "N", "tags": "a b,c"}]),
        {"title": "T", "notes": "N", "tags": ["a", "b,c"]},
    ),
    "wallabag": (
        json.dumps([{"url": U, "content": "<p>x</p>", "is_archived": 0, "tags": [{"label": "a"}]}]),
        {"notes": None, "tags": ["a"]},
    ),
    "karakeep": (
        json.dumps({"bookmarks": [{"title": "T", "content": {"type": "link", "url": U}}]}),
        {"title": "T", "notes": None},
    ),
    "documents": (json.dumps({"url": U, "text": "Body"}), {"notes": "Body"}),
    "vague names": (
        f"url,notes,comment,target\n{U},N,checked,_blank",
        {"notes": "N", "domain": ""},
    ),
    "a link column alone": (f"Name,Link\nT,{U}", {"title": "T", "domain": ""}),
    "an unknown name over the URLs": (f"Titel;Webseite\nT;{U}", {"title": "T"}),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_columns_of(read, tool):
    content, wanted = TOOLS[tool]
    report = read(content)
    (link,) = report.preview
    assert report.whole
    assert {field: link[field] for field in ["url", *wanted]} == {"url": U, **wanted}
