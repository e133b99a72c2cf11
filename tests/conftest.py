import os
import uuid
from contextlib import closing
from functools import cache

import pytest
from hypothesis import settings
from sklearn.ensemble import RandomForestRegressor

pytest.register_assert_rewrite("tests.service")

from tests import service as harness  # noqa: E402
from tests.servers import S3, PostgreSQL  # noqa: E402
from tests.service import FEATURES, measurements, serve  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


LEFT_OUT = "needs PostgreSQL, an S3 server or docker-compose: `make test-rest`"


def pytest_addoption(parser):
    parser.addoption("--servers", action="store_true", help="Keep stores in PostgreSQL and S3.")
    parser.addoption("--full", action="store_true", help="Make the fault run and the fuzzing long.")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("servers") and not config.getoption("--servers"):
            item.add_marker(pytest.mark.skip(LEFT_OUT))


def pytest_terminal_summary(terminalreporter, config):
    if config.getoption("markexpr") == "not slow":
        terminalreporter.write_line(
            "Left for `make test-rest`: PostgreSQL, S3, the compose file, several workers, "
            "restarts, a full disk, the fault run, Schemathesis and the docs' examples."
        )


@pytest.fixture(scope="session")
def postgresql():
    with closing(PostgreSQL()) as server:
        yield server


@pytest.fixture
def own_postgresql():
    with closing(PostgreSQL()) as server:
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    with (
        closing(S3(tmp_path_factory.mktemp("s3"))) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        for variable in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(variable)
        for variable, value in server.variables.items():
            patch.setenv(variable, value)
        yield server


@pytest.fixture(scope="session", autouse=True)
def _backing(request):
    if request.config.getoption("--servers"):
        postgresql, s3 = map(request.getfixturevalue, ["postgresql", "s3"])
        harness.backing = cache(
            lambda folder: {"database_url": postgresql.new_database(), "blob_url": s3.new_prefix()}
        )


@pytest.fixture(scope="session")
def partner():
    """Knows the wave in `measurements`, but not its slope in `b`."""
    rows = measurements(600, seed=99)
    return RandomForestRegressor(15, random_state=0).fit(rows[FEATURES], rows.y - rows.b)


@pytest.fixture(scope="session")
def service(tmp_path_factory, partner):
    """One service for most tests, with the source `partner`."""
    with serve(tmp_path_factory.mktemp("service")) as service:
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
