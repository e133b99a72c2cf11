import pytest

from app.storage.migrate import open_store
from tests.service import store_settings


@pytest.fixture
def store(tmp_path):
    store = open_store(store_settings(tmp_path))
    yield store
    store.engine.dispose()
