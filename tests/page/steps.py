"""Things that a person does on the page."""

from playwright.sync_api import expect


def search(page, query):
    page.get_by_role("searchbox").fill(query)
    expect(page.locator("#results")).to_have_attribute("data-query", query)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def titles(page):
    return page.locator("#results .title")


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def choose_file(page, name, content):
    button(page, "Import").click()
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content.encode()}
    page.locator("input[type=file]").set_input_files(file)
