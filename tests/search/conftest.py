from itertools import count

import pytest

from app.context import open_snip
from app.settings import Settings
from tests.support.links import store


@pytest.fixture(scope="session")
def snip(new_database, tmp_path_factory):
    """One database for all of these tests, each of which takes an owner of its own."""
    settings = Settings(database_url=new_database(), home=tmp_path_factory.mktemp("home"))
    with open_snip(settings) as opened:
        yield opened


@pytest.fixture(scope="session")
def owner_of(snip):
    """Stores links for a new owner, and returns its id."""
    ids = count(1)

    def make(links, **options):
        store(snip, owner_id := next(ids), links, **options)
        return owner_id

    return make
