from playwright.sync_api import expect

from app.owners.keys import create_key, revoke_key
from app.upkeep.embedding import drain
from tests.page.steps import button, heading, search, titles
from tests.support.links import link, store


def enter(page, label, text):
    page.get_by_label(label).fill(text)
    button(page, "Continue").click()


def test_no_links_yet(page, visit, owner):
    visit(owner.key)
    expect(heading(page, "No links yet")).to_be_visible()
    search(page, "anything")
    expect(heading(page, "No links yet")).to_be_visible()


def test_nothing_relevant(page, visit, sample_key):
    visit(sample_key, "?q=xqzvk+wrrptl")
    expect(heading(page, "Nothing relevant")).to_be_visible()


def test_waiting_vectors_are_announced_until_they_are_made(page, visit, snip, owner):
    store(snip, owner.id, [link("a", "Children's running shoes")], embed=False)
    visit(owner.key)
    notice = page.get_by_text("Vectors are still being made")
    expect(notice).to_be_visible()
    search(page, "sneakers for kids")
    expect(titles(page)).to_have_count(0)
    drain(snip, [owner.id])
    expect(notice).to_be_hidden()
    expect(titles(page)).to_have_text(["Children's running shoes"])


def test_the_page_recovers_from_a_server_that_is_down(page, visit, sample_key):
    visit(sample_key)
    page.context.set_offline(True)
    search(page, "tiramisu")
    expect(heading(page, "The server is not answering")).to_be_visible()
    page.context.set_offline(False)
    expect(titles(page).first).to_contain_text("Tiramisu")


def test_a_key_survives_a_proxy_error_at_the_start(page, sample_key):
    page.route("**/v1/access*", lambda route: route.fulfill(status=502, body="<h1>Bad"), times=1)
    page.goto(f"/#key={sample_key}")
    button(page, "Try now").click()
    expect(heading(page, "Newest links")).to_be_visible()


def test_the_key_leaves_the_address_and_stays_in_its_tab(page, visit, server, owner):
    visit(owner.key, "?q=shoes")
    assert page.url == f"{server.url}/?q=shoes"
    assert owner.key not in page.evaluate("JSON.stringify(localStorage) + document.cookie")
    button(page, "Forget key").click()
    page.reload()
    expect(heading(page, "Enter your key")).to_be_visible()


def test_a_wrong_key_then_a_right_one_that_is_remembered(page, owner):
    page.goto("/#key=snip_wröng✓")
    expect(page.get_by_text("That key is wrong, revoked or expired.")).to_be_visible()
    page.get_by_label("Remember on this device").check()
    enter(page, "Key or token", owner.key)
    expect(heading(page, "No links yet")).to_be_visible()
    other = page.context.new_page()
    other.goto("/")
    expect(heading(other, "No links yet")).to_be_visible()


def test_a_revoked_key_takes_its_links_off_the_page(page, visit, snip, owner):
    store(snip, owner.id, [link("a", "Secret plan")], embed=False)
    visit(owner.key)
    expect(titles(page)).to_have_text(["Secret plan"])
    revoke_key(snip.database, owner.key)
    expect(heading(page, "Enter your key")).to_be_visible()
    assert "Secret plan" not in page.content()


def test_a_search_key_and_a_token_cannot_edit(page, visit, snip, owner, client):
    store(snip, owner.id, [link("a", "Open", tags=["public"]), link("b", "Closed", tags=["staff"])])
    token = client.post("/v1/tokens", json={"filters": {"tags": ["public"]}}).json()["token"]
    for key, count in (create_key(snip.database, owner.id, "search"), 2), (token, 1):
        visit(key)
        expect(titles(page)).to_have_count(count)
        for name in "Add link", "Import", "Edit", "Delete":
            expect(button(page, name)).to_have_count(0)
    assert "staff" not in page.content()


def test_a_service_key_is_asked_for_an_owner(page, snip, owner):
    store(snip, owner.id, [link("a", "Theirs")], embed=False)
    page.goto(f"/#key={create_key(snip.database, None)}")
    enter(page, "Owner's id or name", "nobody")
    expect(page.get_by_text("No owner is named")).to_be_visible()
    enter(page, "Owner's id or name", str(owner.id))
    expect(titles(page)).to_have_text(["Theirs"])
