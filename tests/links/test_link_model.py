import pytest
from pydantic import ValidationError

from app.links.model import LinkInput, derive_code


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ("example.com/a", "https://example.com/a"),
        ("example.com:8443/a", "https://example.com:8443/a"),
        ("//example.com", "https://example.com"),
        ("  HTTP://Example.com/A?x=1&copy=2 ", "HTTP://Example.com/A?x=1&copy=2"),
        (
            "example.com/?next=https://other.example",
            "https://example.com/?next=https://other.example",
        ),
        ("https://bücher.example/\0ä", "https://bücher.example/ä"),
    ],
)
def test_urls_are_kept_as_written_with_a_scheme(given, stored):
    assert LinkInput(url=given).url == stored


@pytest.mark.parametrize(
    "url",
    [
        "",
        " ",
        "javascript:alert(1)",
        "JaVa\tScRiPt:alert(1)",
        " data:text/html,x",
        "javascript://x/%0aalert(1)",
        "file:///etc/passwd",
        "vbscript:x",
        "https://",
        "https:///path",
        "not a url",
        "x.example/" + "a" * 8192,
    ],
)
def test_what_is_no_web_link_is_refused(url):
    with pytest.raises(ValidationError, match="url"):
        LinkInput(url=url)


@pytest.mark.parametrize(
    ("field", "most", "too_much"),
    [
        ("code", "c" * 255, "c" * 256),
        ("title", "t" * 2_000, "t" * 2_001),
        ("notes", "n" * 1_000_000, "n" * 1_000_001),
        ("tags", list(map(str, range(100))), list(map(str, range(101)))),
        ("metadata", {"k": "v" * 16_376}, {"k": "v" * 16_377}),
        ("version", 2**63 - 1, 2**63),
    ],
    ids=lambda value: str(value)[:8],
)
def test_limits_are_exact(field, most, too_much):
    assert getattr(LinkInput(url="x.example", **{field: most}), field) == most
    with pytest.raises(ValidationError, match=field):
        LinkInput(url="x.example", **{field: too_much})


def test_a_derived_code_is_stable_and_has_100_bits():
    # Stored links are found again by this value, so it must never change.
    assert LinkInput(url="example.com/a").key == ("", derive_code("https://example.com/a"))
    assert derive_code("https://example.com/a") == "fxhautcqiqn7zt5jzl2l"
