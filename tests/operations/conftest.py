import itertools
from contextlib import ExitStack

import pytest

from app.context import open_snip
from app.settings import Settings
from tests.operations.service import SMALL_MODEL, started

_owner_ids = itertools.count(7_000_000_001)


@pytest.fixture
def new_owner():
    return lambda: next(_owner_ids)


@pytest.fixture
def snip(database_url):
    with open_snip(Settings(database_url=database_url, model=SMALL_MODEL)) as opened:
        yield opened


@pytest.fixture(scope="package")
def service(new_database, tmp_path_factory):
    """Two workers, so that whatever must hold across processes is put to the test."""
    with started(new_database(), tmp_path_factory.mktemp("service"), "--workers", "2") as running:
        yield running


@pytest.fixture
def start(database_url, tmp_path):
    """Starts a service on the test's own database."""
    with ExitStack() as stack:
        yield lambda *arguments, **options: stack.enter_context(
            started(database_url, tmp_path, *arguments, **options)
        )
