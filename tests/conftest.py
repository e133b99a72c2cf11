import os
import uuid

import pytest
from hypothesis import settings
from sklearn.ensemble import RandomForestRegressor

pytest.register_assert_rewrite("tests.service")

from tests.service import FEATURES, measurements, serve  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def partner():
    """Knows the wave in `measurements`, but not its slope in `b`."""
    rows = measurements(600, seed=99)
    return RandomForestRegressor(15, random_state=0).fit(rows[FEATURES], rows.y - rows.b)


@pytest.fixture(scope="session")
def service(tmp_path_factory, partner):
    """One service for most tests, with the source `partner`."""
    database = os.environ.get("TEST_DATABASE_URL", "")
    with serve(tmp_path_factory.mktemp("service"), database_url=database) as service:
        service.register("partner", partner)
        yield service


@pytest.fixture
def name():
    return f"m{uuid.uuid4().hex[:8]}"


@pytest.fixture
def leaves_nothing(service):
    before = service.contents()
    yield
    assert service.contents() == before
