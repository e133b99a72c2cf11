import numpy as np
import pytest
from sklearn.linear_model import Ridge

from tests.service import eventually, is_running, measurements, ok, problem, saved, serve

LIMITS = {
    "max_model_mb": 1,
    "max_unpacked_mb": 20,
    "max_table_mb": 1,
    "max_columns": 6,
    "max_job_rows": 30,
    "max_json_rows": 40,
    "max_file_rows": 50,
    "max_waiting_jobs": 1,
    "max_job_seconds": 2,
}


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("limits"), **LIMITS) as service:
        service.register_callable("wave", "wave")
        yield service


def test_a_large_body_is_refused_even_without_a_length(small):
    assert "TAURHO_MAX_MODEL_MB" in problem(small.upload("m", b"x" * 1_100_000), 413, "too_large")
    chunks = (b" " * 100_000 for _ in range(11))
    assert "TAURHO_MAX_TABLE_MB" in problem(
        small.post("/predict", content=chunks), 413, "too_large"
    )


def test_a_file_that_unpacks_to_too_much_is_refused(small):
    reply = small.upload("m", saved(np.zeros(20_000_000), compress=3))
    assert "TAURHO_MAX_UNPACKED_MB" in problem(reply, 422, "model_too_large")


def test_too_many_rows_or_columns_are_refused(small):
    file = {"file": measurements(51).to_csv()}
    refusals = {
        "JOB_ROWS": small.submit("m", "wave", measurements(31)),
        "JSON_ROWS": small.ask("wave", measurements(41)),
        "FILE_ROWS": small.post("/predict", data={"model": "wave"}, files=file),
    }
    for limit, reply in refusals.items():
        assert f"TAURHO_MAX_{limit}" in problem(reply, 422, "too_many_rows")
    problem(small.ask("wave", measurements(5).assign(d=1, e=1, f=1)), 422, "too_many_columns")
    problem(small.upload("m", saved(Ridge().fit(np.eye(7), range(7)))), 422, "too_many_columns")


def test_the_queue_and_a_jobs_time_are_bounded(small):
    small.register_callable("held", "held")
    rows = measurements(10)
    slow = ok(small.submit("m", "held", rows), 202)
    child = small.held_child()
    waiting = ok(small.submit("m", "wave", rows), 202)
    refused = small.submit("m", "wave", rows)
    assert "TAURHO_MAX_WAITING_JOBS" in problem(refused, 429, "queue_full")
    assert "retry-after" in refused.headers
    assert small.wait(slow)["error"]["code"] == "time_limit"
    eventually(lambda: not is_running(child))
    assert small.wait(waiting)["model"] == "m:1"
    assert len(small.blobs()) == 2
