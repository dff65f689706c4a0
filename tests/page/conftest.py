"""One server and one browser for all of these tests."""

import itertools
from typing import NamedTuple

import pytest
from playwright.sync_api import expect

from app.context import open_snip
from app.demo.sample import load_sample
from app.owners.keys import create_key
from app.owners.owner import DEMO_OWNER
from app.settings import Settings
from tests.page.browser import chromium
from tests.support.server import running_server

expect.set_options(timeout=20_000)
_owner_ids = itertools.count(1)


class Account(NamedTuple):
    id: int
    key: str


@pytest.fixture(scope="package")
def snip(new_database):
    with open_snip(Settings(database_url=new_database())) as snip:
        yield snip


@pytest.fixture(scope="package")
def server(snip):
    # With no background work, a test decides when the waiting vectors are made.
    environment = {"SNIP_BACKGROUND_WORK": "false", "SNIP_LOG_LEVEL": "warning"}
    with running_server(snip.settings.database_url, **environment) as server:
        yield server


@pytest.fixture(scope="package")
def sample_key(snip):
    """For the demo's links, which no test changes."""
    load_sample(snip)
    return create_key(snip.database, DEMO_OWNER)


@pytest.fixture
def owner(snip):
    owner_id = next(_owner_ids)
    return Account(owner_id, create_key(snip.database, owner_id))


@pytest.fixture
def client(server, owner):
    with server.client(owner.key) as client:
        yield client


@pytest.fixture(scope="package")
def browser(require_program):
    with chromium(require_program("chromium")) as browser:
        yield browser


@pytest.fixture
def page(browser, server):
    """Fails its test on a script error, a breach of the policy or a request to another host."""
    context = browser.new_context(
        base_url=server.url,
        locale="en-GB",
        timezone_id="Europe/Berlin",
        reduced_motion="reduce",
        permissions=["clipboard-read", "clipboard-write"],
    )
    page = context.new_page()
    errors, messages, requests = [], [], []
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("console", lambda message: messages.append(message.text))
    context.on("request", lambda request: requests.append(request.url))
    yield page
    context.close()
    assert errors == []
    assert [text for text in messages if "Content Security Policy" in text] == []
    assert [url for url in requests if not url.startswith(f"{server.url}/")] == []


@pytest.fixture
def visit(page):
    def visit(key, query=""):
        page.goto(f"/{query}#key={key}")
        expect(page.locator("#results")).to_have_attribute("aria-busy", "false")

    return visit
