import re

import pytest
from playwright.sync_api import expect

from tests.page.steps import button, heading, search, titles
from tests.support.links import link, store

SHOES = "Children's running shoes"


def test_results_come_while_typing_and_the_address_keeps_the_query(page, visit, sample_key):
    visit(sample_key)
    page.keyboard.type("sneakers for kids")
    expect(page.locator("#results")).to_have_attribute("data-query", "sneakers for kids")
    expect(titles(page).filter(has_text=SHOES)).to_be_visible()
    assert page.url.endswith("/?q=sneakers+for+kids")
    page.reload()
    expect(titles(page).filter(has_text=SHOES)).to_be_visible()
    page.go_back()
    expect(heading(page, "Newest links")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_a_slow_answer_never_overwrites_a_newer_one(page, visit, sample_key):
    visit(sample_key)
    # The answer is held after it has arrived, where aborting its request no longer helps.
    page.evaluate("""() => {
        const real = window.fetch;
        window.held = new Promise((arrived) => {
            window.fetch = async (url, options) => {
                const response = await real(url, options);
                if (!url.startsWith("v1/search?q=tiramisu")) return response;
                const body = await response.json();
                await new Promise((release) => { window.release = release; arrived(); });
                return { ok: true, json: async () => body };
            };
        });
    }""")
    page.get_by_role("searchbox").fill("tiramisu")
    page.evaluate("window.held")
    search(page, "SPR-2026-DE")
    page.evaluate("() => { release(); return new Promise((done) => setTimeout(done)); }")
    assert titles(page).first.inner_text() == "Spring campaign landing page, Germany"


def test_highlights_count_code_points(page, visit, snip, owner):
    store(snip, owner.id, [link("a", "🎉🎉 Summer 𝒳 party", notes="👟👟 bring a party hat")])
    visit(owner.key, "?q=party")
    expect(page.locator(".title mark")).to_have_text(["party"])
    expect(page.locator(".passage mark")).to_have_text(["party"])


def test_the_matched_passage_of_long_notes_is_shown(page, visit, sample_key):
    visit(sample_key, "?q=screenshots+before+deleting")
    passage = page.locator(".hit", has_text="Crisis communications").locator(".passage")
    expect(passage.locator("mark").filter(has_text="screenshots")).to_be_visible()
    expect(passage).not_to_contain_text("The first hour")


def test_completions_by_key_and_by_click(page, visit, sample_key):
    visit(sample_key)
    search(page, "tiram")
    expect(button(page.locator("#completions"), "tiramisu")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("searchbox")).to_have_value("tiramisu")
    search(page, "marat")
    button(page.locator("#completions"), "marathon").click()
    expect(page.locator("#results")).to_have_attribute("data-query", "marathon")


def test_a_correction_is_shown_and_can_be_declined(page, visit, sample_key):
    visit(sample_key, "?q=newsleter")
    expect(page.locator("#notices")).to_contain_text("Showing results for newsletter")
    button(page, "Search for “newsleter” instead").click()
    expect(page.locator("#notices")).to_be_empty()


def test_every_query_that_the_demo_offers_finds_something(page, visit, sample_key):
    visit(sample_key)
    offers = page.locator("#completions button")
    expect(offers).not_to_have_count(0)
    for query in offers.all_inner_texts():
        search(page, query)
        expect(titles(page)).not_to_have_count(0)


def test_tag_domain_and_date_filters(page, visit, snip, owner):
    links = [
        link("a", "Report A", tags=["Red"], domain="x.example", created_at="2026-03-01T23:30Z"),
        link("b", "Report B", tags=["red"], domain="y.example", created_at="2026-03-01T22:30Z"),
        link("c", "Report C", tags=["blue"], created_at="2020-01-01T00:00Z"),
    ]
    store(snip, owner.id, links)
    visit(owner.key, "?q=report")
    filters = page.get_by_role("region", name="Filters")
    button(filters, "red 2").click()
    expect(titles(page)).to_have_count(2)
    expect(button(filters, "red 2")).to_be_focused()
    button(filters, "y.example 1").click()
    expect(titles(page)).to_have_text(["Report B"])
    button(page, "Clear all").click()
    button(filters, "No domain 1").click()
    expect(titles(page)).to_have_text(["Report C"])
    button(page, "Remove the filter No domain").click()

    # Whole days in the reader's time zone, where A was made on 2 March.
    filters.get_by_label("From").fill("2026-03-02")
    filters.get_by_label("To", exact=True).fill("2026-03-02")
    expect(titles(page)).to_have_text(["Report A"])
    page.clock.set_fixed_time("2026-03-06T12:00:00Z")
    button(filters, "Past week").click()
    expect(filters.get_by_label("From")).to_have_value("2026-02-27")
    expect(titles(page)).to_have_count(2)
    filters.get_by_label("From").fill("2030-01-01")
    button(page, "Clear the filters").click()
    expect(titles(page)).to_have_count(3)


@pytest.mark.parametrize("query", ["", "?q=guide"])
def test_more_results_on_demand(page, visit, sample_key, query):
    visit(sample_key, query)
    first = titles(page).all_inner_texts()
    button(page, "Show more").click()
    expect(titles(page)).to_have_count(2 * len(first))
    assert titles(page).all_inner_texts()[: len(first)] == first
    expect(titles(page).nth(len(first))).to_be_focused()


def test_the_keyboard_moves_copies_and_finds_similar_links(page, visit, sample_key):
    visit(sample_key, "?q=SPR-2026-DE")
    for key in "ArrowDown", "ArrowDown", "ArrowUp":
        page.keyboard.press(key)
    expect(titles(page).first).to_be_focused()
    page.keyboard.press("c")
    expect(page.locator("#toast")).to_contain_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "https://strd.example/SPR-2026-DE"

    page.keyboard.press("m")
    expect(page.locator("#notices")).to_contain_text("Spring campaign landing page, Germany")
    expect(titles(page).filter(has_text="landing page, France")).to_be_visible()
    expect(titles(page).filter(has_text="landing page, Germany")).to_have_count(0)

    page.keyboard.press("f")
    expect(page.locator("#filters :focus")).to_be_visible()
    page.keyboard.press("?")
    expect(heading(page, "Keyboard shortcuts")).to_be_visible()
    for key in "Escape", "/", "Escape":
        page.keyboard.press(key)
    expect(heading(page, "Newest links")).to_be_visible()


def test_why_draws_the_shares_that_the_api_gave(page, visit, server, sample_key):
    with server.client(sample_key) as client:
        answer = client.get("/v1/search", params={"q": "running shoes", "explain": True}).json()
    why = answer["hits"][0]["explain"]
    visit(sample_key, "?q=running+shoes")
    button(page, "Why this result?").first.click()
    widths = {}
    for name in "keyword", "vector":
        leg = page.locator(".leg", has_text=f"{name.title()} #{why[name]['rank']}")
        shown = float(re.match(r"[\d.]+", leg.locator(".sum").inner_text())[0])
        assert shown == pytest.approx(why[name]["share"], abs=1e-3)
        widths[name] = leg.locator(".bar").bounding_box()["width"] + 2  # the gap between bars
    part = why["keyword"]["share"] / (why["keyword"]["share"] + why["vector"]["share"])
    assert sum(widths.values()) > 40
    assert widths["keyword"] == pytest.approx(part * sum(widths.values()), abs=5)


def test_compare_shows_each_mode(page, visit, server, sample_key):
    visit(sample_key, "?q=puppy+food")
    button(page, "Compare").click()
    with server.client(sample_key) as client:
        for mode in "keyword", "vector", "hybrid":
            hits = client.get("/v1/search", params={"q": "puppy food", "mode": mode}).json()["hits"]
            column = page.get_by_role("region", name=mode.title(), exact=True)
            expect(column.locator(".title").first).to_have_text(hits[0]["title"])
    assert "view=compare" in page.url
