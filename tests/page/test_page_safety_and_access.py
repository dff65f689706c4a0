import json

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.page.steps import button, choose_file, heading, search, titles
from tests.support.links import link, store

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script> \"'&amp; attack"


def test_hostile_text_stays_text(page, visit, snip, owner):
    url = 'https://a.example/"><img src=x onerror=alert(3)>'
    hostile = link(HOSTILE, HOSTILE, url=url, notes=HOSTILE, tags=[HOSTILE], domain="<img src=x>")
    store(snip, owner.id, [hostile])
    injected = page.locator("body script, body img:not(h1 img)")
    visit(owner.key)
    for query in "", "attack", HOSTILE:
        search(page, query)
        expect(titles(page)).to_have_text([HOSTILE])
        expect(page.locator(".passage")).to_have_text(HOSTILE)
        expect(injected).to_have_count(0)
    expect(titles(page)).to_have_attribute("href", url)
    button(page, "Why this result?").click()
    button(page, "More like this").click()
    expect(page.locator("#notices")).to_contain_text(HOSTILE)
    choose_file(page, "<img src=x>.jsonl", json.dumps(hostile | {"<img src=y>": 1}))
    expect(page.get_by_role("group", name="Preview")).to_contain_text(HOSTILE)
    expect(injected).to_have_count(0)


def test_the_browser_refuses_markup_from_strings(page, visit, owner):
    visit(owner.key)
    attempt = "() => { try { document.body.innerHTML = '<b>'; } catch (e) { return e.name; } }"
    assert page.evaluate(attempt) == "TypeError"


def test_files_come_with_a_strict_policy_and_only_from_their_folder(server):
    with httpx.Client(base_url=server.url, trust_env=False) as client:
        for path in "/", "/page/index.html", "/page/scripts/main.js", "/docs":
            headers = client.get(path).raise_for_status().headers
            assert "default-src 'none'" in headers["Content-Security-Policy"]
            assert "unsafe" not in headers["Content-Security-Policy"]
            assert headers["Referrer-Policy"] == "no-referrer"
            assert client.get(path, headers={"If-None-Match": headers["ETag"]}).status_code == 304
        for path in "%2e%2e/server.py", "%2fetc/passwd", "scripts", "%00", "x" * 5000:
            assert client.get(f"/page/{path}").json()["error"]["code"] == "not_found"


def test_the_api_reference_can_try_a_route(page):
    page.goto("/docs")
    expect(page.get_by_text("/v1/imports")).to_be_visible()
    page.get_by_text("/healthz").click()
    button(page, "Try it out").click()
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"ok"')


@pytest.mark.parametrize(("theme", "width"), [("light", 1200), ("dark", 360)])
def test_no_serious_axe_finding_and_no_sideways_scrolling(page, visit, sample_key, theme, width):
    def check():
        found = Axe().run(page).response["violations"]
        serious = [v for v in found if v["impact"] in ("serious", "critical")]
        assert [(v["id"], [node["html"] for node in v["nodes"]]) for v in serious] == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.emulate_media(color_scheme=theme)
    page.set_viewport_size({"width": width, "height": 800})
    page.goto("/#key=wrong")
    expect(heading(page, "Enter your key")).to_be_visible()
    check()
    visit(sample_key, "?q=newsleter+cook&tag=newsletter")
    for key in "ArrowDown", "w", "f":
        page.keyboard.press(key)
    check()
    page.keyboard.press("v")
    expect(heading(page, "Side by side")).to_be_visible()
    check()
    page.keyboard.press("n")
    check()
    page.keyboard.press("Escape")
    choose_file(page, "a.csv", "url,title\nhttps://a.example/,A\ndata:x,B\n")
    expect(button(page, "Import 1 link")).to_be_visible()
    check()
    visit(sample_key, "?q=xqzvk")
    check()


def test_the_theme_can_be_chosen_and_is_kept(page, visit, owner):
    visit(owner.key)
    body = page.locator("body")
    light = body.evaluate("body => getComputedStyle(body).backgroundColor")
    button(page, "Switch between light and dark").click()
    page.reload()
    expect(body).not_to_have_css("background-color", light)
