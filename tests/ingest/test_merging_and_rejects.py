import csv
import json

from app.cli.ingest import explain

A, B = "https://example.com/a", "https://example.com/b"


def test_highest_version_then_last_row_with_blanks_filled(read):
    report = read(
        "code,url,title,notes,tags,version\n"
        f"a,{A},First,,x,2\nb,{B},Other,,,\na,{A},Second,,,2\na,{B},Old,Kept,y,1\na,{B},None,,,\n"
    )
    link, other = report.preview
    assert (report.duplicates, other["code"]) == (3, "b")
    fields = [link[name] for name in ("url", "title", "notes", "tags", "version")]
    assert fields == [A, "Second", "Kept", ["x"], 2]


def test_rows_without_a_code_pool_tags_and_notes(read):
    (link,) = read(f"url,title,notes,tags\n{A},1,One,x\n{A},2,Two,y|x\n{A},,One,\n").preview
    assert (link["title"], link["notes"], link["tags"]) == ("2", "One\n\nTwo", ["x", "y"])


def test_pooling_stops_at_the_limit_with_a_reason(read):
    report = read("url,tags\n" + "".join(f"{A},t{n}\n" for n in range(101)))
    assert (len(report.preview[0]["tags"]), report.duplicates) == (100, 99)
    assert [error.line for error in report.errors] == [102]


def test_owners(read):
    content = f"owner_id,code,url\n8,z,{A}\n7.0,z,{A}\n8,a,{A}\n,b,{A}\n"
    report = read(content)
    links = [(link["owner_id"], link["code"]) for link in report.preview]
    assert links == [(7, "z"), (8, "z"), (8, "a")]
    assert [error.line for error in report.errors] == [5]
    assert [error.line for error in read(content, owner_id=8).errors] == [3]


def test_table_rejects_fail_until_mended_and_then_load(read, column, tmp_path):
    path = tmp_path / "rejects.csv"
    read(f"Code;URL;Title\na;{A};Good\nb;oops;=1+1\nc;{B};One;=two\n", rejects=path)
    rows = list(csv.reader(path.open(encoding="utf-8"), delimiter=";"))
    assert [row[0][:6] for row in rows[1:]] == ["line 3", "line 4"]
    assert not any(cell.startswith("=") for row in rows for cell in row)
    assert read(path).rejected == 2
    mended = path.read_text(encoding="utf-8").replace(";oops;", f";{A};").replace(";'=two", "")
    assert column(mended, "title") == ["=1+1", "One"]


def test_json_rejects_fail_until_mended_and_then_load(read, column, tmp_path):
    path = tmp_path / "rejects"
    rows = [json.dumps({"url": A}), f'{{"url": "{B}"', json.dumps({"url": "oops", "code": "c"})]
    read("\n".join(rows), rejects=path)
    assert read(path).rejected == 2
    mended = path.read_text().replace('"oops"', f'"{A}"').replace(f'{B}"', f'{B}"}}')
    assert column(mended, "url") == [B, A]


def test_a_url_lost_to_the_same_code_is_named(read, capsys):
    report = read(f"url,keyword,version\n{A},a,\n{B},a,\n{A},b,1\n{B},b,2\n{A},c,\n{A},c,")
    assert (report.duplicates, report.conflicts) == (3, 1)
    explain(report)
    assert f"line 2: merged, {A} gives way to {B}" in capsys.readouterr().err
