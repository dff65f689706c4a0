from playwright.sync_api import expect

from app import limits
from app.links.model import derive_code
from tests.page.steps import button, choose_file, heading, titles
from tests.support.links import link, store


def save(page, **fields):
    for name, value in fields.items():
        page.locator(f"#editor [name={name}]").fill(value)
    button(page, "Save").click()


def test_add_edit_and_delete(page, visit, owner, client):
    visit(owner.key)
    button(page, "Add link").click()
    save(page, url="shop.example/a", title="Boots", code="a/b?c#d", tags='x, "y, z"', notes="Warm")
    expect(titles(page)).to_have_text(["Boots"])

    titles(page).focus()
    page.keyboard.press("e")
    expect(page.get_by_label("Tags", exact=True).last).to_have_value('x, "y, z"')
    save(page, title="Sandals", code="summer", notes="")
    expect(titles(page)).to_have_text(["Sandals"])
    [stored] = client.get("/v1/links").json()["links"]
    assert (stored["code"], stored["tags"], stored["notes"]) == ("summer", ["x", "y, z"], "")

    page.keyboard.press("d")
    button(page, "Cancel").click()
    assert client.get("/v1/links/summer").status_code == 200
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    expect(heading(page, "No links yet")).to_be_visible()


def test_editing_keeps_what_was_not_touched(page, visit, snip, owner, client):
    kept = {"notes": "one\r\ntwo " * 300, "tags": ['"a", b'], "metadata": {"id": 7}, "version": 3}
    store(snip, owner.id, [link("a", "Old", **kept)], embed=False)
    visit(owner.key)
    button(page, "Edit").click()
    expect(heading(page, "Edit link")).to_be_visible()
    save(page, title="New")
    expect(titles(page)).to_have_text(["New"])
    assert client.get("/v1/links/a").json().items() >= kept.items()


def test_adding_never_overwrites_a_link(page, visit, snip, owner, client):
    moved = link(derive_code("https://old.example/"), "Moved since")
    store(snip, owner.id, [link("taken", "First"), moved], embed=False)
    before = client.get("/v1/links").json()
    visit(owner.key)
    button(page, "Add link").click()
    problem = page.locator("#editor .problem")
    save(page, url="https://other.example/", code=" taken ")
    expect(problem).to_contain_text("The code taken is taken")
    save(page, url="old.example/", code="")
    expect(problem).to_contain_text("This URL is already saved")
    save(page, url="javascript:alert(1)")
    expect(problem).to_have_text("url: javascript: is not a web link")
    assert client.get("/v1/links").json() == before


def test_a_dropped_file_is_previewed_and_then_imported(page, visit, owner, client):
    visit(owner.key)
    rows = "Long URL,Title,Clicks\nhttps://a.example/,Alpha,1\njavascript:x,Bad,2\n"
    page.evaluate(
        """(rows) => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([rows], "export.csv"));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        rows,
    )
    expect(page.get_by_role("group", name="Preview")).to_contain_text("Alpha")
    expect(page.get_by_text("Ignored: Clicks")).to_be_visible()
    rejected = page.get_by_role("group", name="Rejected rows").get_by_role("cell")
    expect(rejected).to_have_text(["3", "url: javascript: is not a web link"])
    assert client.get("/v1/links").json()["links"] == []

    button(page, "Import 1 link").click()
    expect(page.locator(".figures")).to_contain_text("1 created")
    button(page, "Close").click()
    expect(titles(page)).to_have_text(["Alpha"])


def test_a_doubtful_date_order_is_asked_for(page, visit, owner, client):
    visit(owner.key)
    choose_file(page, "dates.csv", "url,created\nhttps://a.example/,03/04/2026\n")
    expect(page.locator("#importer .problem")).to_contain_text("date_order")
    page.get_by_label("Date order").select_option("dmy")
    button(page, "Import 1 link").click()
    expect(page.locator(".figures")).to_contain_text("1 created")
    assert client.get("/v1/links").json()["links"][0]["created_at"].startswith("2026-04-03")


def test_a_file_past_the_request_limit_is_compressed(page, visit, owner):
    visit(owner.key)
    padding = "".join(f"{number:x}" for number in range(25_000))
    rows = limits.REQUEST_BYTES // len(padding) + 1
    page.evaluate(
        """([rows, padding]) => {
            const line = (_, n) => `https://a.example/${n},${padding}\\n`;
            const lines = ["url,unused\\n", ...Array.from({ length: rows }, line)];
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File(lines, "large.csv"));
            dispatchEvent(new DragEvent("drop", { dataTransfer }));
        }""",
        [rows, padding],
    )
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(button(page, f"Import {rows} links")).to_be_visible()
