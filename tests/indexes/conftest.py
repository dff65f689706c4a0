import pytest

from app.context import open_snip


@pytest.fixture
def snip(settings):
    with open_snip(settings.model_copy(update={"index_threshold": 100})) as snip:
        yield snip
