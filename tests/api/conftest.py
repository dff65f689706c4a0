import itertools

import pytest

from app.context import open_snip
from app.owners.keys import create_key
from app.settings import Settings
from tests.support.server import running_server

_owner_ids = itertools.count(2**40)


@pytest.fixture(scope="package")
def service(new_database):
    url = new_database()
    with (
        open_snip(Settings(database_url=url)) as snip,
        running_server(url, SNIP_LOG_LEVEL="warning") as server,
    ):
        yield server, snip


@pytest.fixture
def owner_id():
    return next(_owner_ids)


@pytest.fixture
def client(service, owner_id):
    """With the key of an owner that has no links yet."""
    server, snip = service
    with server.client(create_key(snip.database, owner_id)) as opened:
        yield opened


@pytest.fixture
def back_end(service):
    server, snip = service
    with server.client(create_key(snip.database, None)) as opened:
        yield opened
