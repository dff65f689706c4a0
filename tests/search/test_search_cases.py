"""Searches that are easy to get wrong, with default settings. The cases are model-written."""

import json
from itertools import product
from pathlib import Path

import pytest

from tests.support.links import codes

SUBJECTS = """Compiler|Telescope|Mortgage|Chess|Glacier|Robotics|Podcast|Typeface|Satellite|Pension
|Database|Opera|Volcano|Railway|Firewall|Museum|Battery|Election|Genome|Origami|Solar panel
|Lighthouse|Spreadsheet|Bridge|Cryptography|Warehouse robot|Radio|Geometry|Printer|Wind turbine"""
FORMS = """{} basics|A history of the {}|{} glossary|Ten {} myths|{} conference 2024|{} reading list
|Notes on {} research|{} checklist|Interview with a {} expert|{} news, week 12"""


def read(name):
    return json.loads(Path(__file__).with_name(name).read_text("utf-8"))


def cases_of(groups):
    return [pytest.param(case, id=ascii(case["q"][:30])) for g in groups for case in g["queries"]]


def links_of(groups):
    return [{"url": "https://example.com/", **link} for group in groups for link in group["links"]]


def unrelated_links():
    forms, subjects = (text.replace("\n", "").split("|") for text in (FORMS, SUBJECTS))
    return [
        {"url": f"https://example.org/{7919 * n}", "title": form.format(subject)}
        for n, (form, subject) in enumerate(product(forms, subjects))
    ]


def check(found, case):
    top = case.get("top") or [case["first"]] if "first" in case or "top" in case else []
    assert set(found[: len(top)]) == set(top)
    assert not set(found) & set(case.get("absent", []))
    assert not (found and case.get("empty"))


CASES, MORE_CASES = read("cases.json"), read("more_cases.json")


@pytest.fixture(scope="module")
def among_made_up(owner_of):
    return owner_of(links_of(CASES) + unrelated_links())


@pytest.fixture(scope="module")
def among_real(owner_of, shared_data):
    lines = (shared_data / "links" / "awesome.jsonl").read_bytes().splitlines()
    return owner_of(links_of(CASES) + [json.loads(line) for line in lines[::110]])


@pytest.fixture(scope="module")
def with_more(owner_of):
    return owner_of(links_of(MORE_CASES) + unrelated_links())


@pytest.mark.parametrize("case", cases_of(CASES))
def test_among_made_up_links(snip, among_made_up, case):
    check(codes(snip, among_made_up, case["q"]), case)


@pytest.mark.parametrize("case", cases_of(CASES))
def test_among_real_links(snip, among_real, case):
    check(codes(snip, among_real, case["q"]), case)


@pytest.mark.parametrize("case", cases_of(MORE_CASES))
def test_more_of_the_same_kinds(snip, with_more, case):
    check(codes(snip, with_more, case["q"]), case)
