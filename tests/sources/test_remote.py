import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.service import FEATURES, KEY, eventually, measurements, ok, problem, serve, table
from tests.sources.endpoints import partner_server

ROWS = measurements()
WAVE = 3 * np.sin(2 * ROWS.a)
SECRET = "s3cr3t-t0ken"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A service that may call loopback, by its address only."""
    settings = {"remote_seconds": 2, "remote_check_seconds": 0.3, "max_reply_mb": 1}
    with serve(tmp_path_factory.mktemp("lab"), remote_hosts="127.0.0.1", **settings) as service:
        yield service


@pytest.fixture
def server():
    with partner_server() as server:
        yield server


def register(service, name, url, protocol="mlflow", **fields):
    request = {"name": name, "url": url, "protocol": protocol, "features": FEATURES} | fields
    return service.post("/source-models", json=request)


@pytest.mark.parametrize(
    ("protocol", "path", "called"),
    [
        ("oip", "/v2/models/m", "/v2/models/m/infer"),
        ("oip", "/v2/models/m/infer", "/v2/models/m/infer"),
        ("mlflow", "/", "/invocations"),
    ],
)
def test_an_endpoint_is_called_in_batches(lab, server, name, protocol, path, called):
    assert (
        ok(register(lab, name, server.url + path, protocol, batch_rows=7), 201)["kind"] == "remote"
    )
    server.calls.clear()
    assert lab.predict(name, ROWS) == pytest.approx(WAVE, rel=1e-15)
    assert [call[1] for call in server.calls] == [called] * 6


def test_another_taurho_is_held_to_one_version(lab, service, partner, name):
    service.register(name, partner)
    headers = {"Authorization": f"Bearer {KEY}"}
    ok(register(lab, name, str(service.base_url), "taurho", model=name, headers=headers), 201)
    service.register_callable(name, "constant")
    assert lab.predict(name, ROWS) == pytest.approx(partner.predict(ROWS[FEATURES]))
    reply = register(lab, name, str(service.base_url), "taurho", model=name)
    assert "401" in problem(reply, 502, "source_failed")


def test_inputs_are_sent_as_the_metadata_declares(lab, server, name):
    types = {"c": "BYTES", "b": "INT64", "a": "FP32"}
    inputs = [{"name": n, "datatype": kind, "shape": [1, 1]} for n, kind in types.items()]
    server.metadata = {"inputs": inputs}
    problem(register(lab, name, server.url, "oip"), 422, "categories_needed")
    problem(register(lab, name, server.url, "oip", features=["a"]), 422, "features_mismatch")
    ok(register(lab, name, server.url, "oip", categories={"c": ["Fe", "Cu"]}), 201)
    rows = ROWS[:2].assign(b=2.0, c="Cu")
    assert lab.predict(name, rows) == pytest.approx(WAVE[:2])
    sent = {t["name"]: (t["shape"], json.dumps(t["data"])) for t in server.calls[-1][3]["inputs"]}
    assert (sent["b"], sent["c"]) == (([1, 1], "[2]"), ([1, 1], '["Cu"]'))
    problem(lab.ask(name, rows.assign(b=1.5)), 422, "not_whole")


def test_mlflow_is_not_sent_a_fraction_that_it_would_cut(lab, server, name):
    server.signature = "['a': double (required), 'b': long (required), 'c': boolean (required)]"
    ok(register(lab, name, server.url), 201)
    rows = ROWS.assign(b=2, c=1)
    assert lab.predict(name, rows) == pytest.approx(WAVE)
    assert "column 'b' is 1.5" in problem(lab.ask(name, rows.assign(b=1.5)), 422, "not_whole")
    problem(lab.ask(name, rows.assign(c=0.5)), 422, "unknown_category")
    server.faults = [(200, {}, {"predictions": [1, 2]})] + [(503, {}, b"")] * 3
    problem(register(lab, name, server.url), 502, "source_failed")


def test_of_several_outputs_the_user_names_one(lab, server, name):
    server.function = lambda x: x
    problem(register(lab, name, server.url), 422, "output_needed")
    ok(register(lab, name, server.url, output=1), 201)
    assert lab.predict(name, ROWS) == pytest.approx(ROWS.b)


def test_only_listed_hosts_are_called(lab, service, server, name):
    assert "TAURHO_REMOTE_HOSTS" in problem(
        register(service, name, server.url), 422, "host_not_allowed"
    )
    for host in "localhost", "127.0.0.1@localhost":
        url = server.url.replace("127.0.0.1", host)
        problem(register(lab, name, url), 422, "host_not_allowed")
    for url in "127.0.0.1", "ftp://127.0.0.1/", "http://127.0.0.1:x", "http://127.0.0.1:99999":
        problem(register(lab, name, url), 422, "invalid_url")
    problem(register(lab, name, server.url, headers={"Host": "x"}), 422, "invalid_request")
    assert not server.calls


def test_a_redirect_is_not_followed(lab, server, name):
    server.faults = [(307, {"Location": f"{server.url}/elsewhere"}, b"")]
    assert "Redirects" in problem(register(lab, name, server.url), 502, "source_failed")
    assert len(server.calls) == 1


def test_retries_are_bounded_and_respect_retry_after(lab, server, name):
    ok(register(lab, name, server.url), 201)
    server.calls, server.faults = [], [(429, {"Retry-After": "1"}, b""), (503, {}, b"")]
    assert lab.predict(name, ROWS) == pytest.approx(WAVE)
    assert server.calls[1][0] - server.calls[0][0] >= 1
    for fault, calls in (
        ((503, {}, b""), 3),
        ((400, {}, b""), 1),
        ((503, {"Retry-After": "600"}, b""), 1),
    ):
        server.calls, server.faults = [], [fault] * 9
        assert f"{name}:1 answered {fault[0]}" in problem(lab.ask(name, ROWS), 502, "source_failed")
        assert len(server.calls) == calls


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"<html>", "not JSON"),
        ({"answers": [1, 2]}, "protocol"),
        (7, "protocol"),
        ({"predictions": [1]}, "each of 2 rows"),
        ({"predictions": [[1, 2], [3, 4]]}, "outputs"),
        *(({"predictions": [1, bad]}, "finite number") for bad in (None, np.nan, "2", True, [1])),
        pytest.param(b" " * 1_100_000, "TAURHO_MAX_REPLY_MB", id="large"),
    ],
)
def test_a_bad_reply_is_never_served(lab, server, name, body, cause):
    ok(register(lab, name, server.url), 201)
    server.faults = [(200, {}, body)]
    assert cause in problem(lab.ask(name, ROWS[:2]), 502, "source_failed")


def test_a_source_that_hangs_or_dies_is_named_and_holds_up_no_other(lab, name):
    lab.register_callable("local", "constant")
    with partner_server() as server, ThreadPoolExecutor(50) as pool:
        ok(register(lab, name, server.url), 201)
        server.awake.clear()
        waiting = [pool.submit(lab.ask, name, ROWS) for _ in range(50)]
        eventually(lambda: len(server.calls) > 4)
        ok(lab.ask("local", ROWS))
        assert not any(call.done() for call in waiting)
        for call in waiting:
            assert f"{name}:1" in problem(call.result(), 504, "source_timed_out")
    assert f"{name}:1 could not be reached" in problem(lab.ask(name, ROWS), 502, "source_failed")
    job = ok(lab.submit(f"{name}-lab", name, ROWS, wait=60), 202)
    assert f"{name}:1" in job["error"]["detail"]


@pytest.mark.parametrize("place", ["header", "password", "query"])
def test_credentials_are_sent_and_never_come_back(lab, server, name, place):
    url, fields = {
        "header": (server.url, {"headers": {"X-Key": SECRET}}),
        "password": (server.url.replace("//", f"//me:{SECRET}@"), {}),
        "query": (f"{server.url}?key={SECRET}", {}),
    }[place]
    replies = [register(lab, name, url, **fields), lab.submit(f"{name}-lab", name, ROWS, wait=60)]
    _, path, headers, _ = server.calls[-1]
    assert SECRET in f"{path} {headers}" or headers["Authorization"] == "Basic bWU6czNjcjN0LXQwa2Vu"
    server.faults = [(400, {}, f"Bad key {SECRET}".encode())] * 99
    replies += [lab.ask(name, ROWS), lab.submit("failed", name, ROWS, wait=60)]
    replies += [register(lab, name, url, **fields), register(lab, name, url, "other", **fields)]
    replies += [register(lab, name, url, headers={"X-Key": f"{SECRET}\n"})]
    replies += map(lab.get, [f"/models/{name}", f"/models/{name}-lab", "/transfer-jobs"])
    assert [r.status_code for r in replies] == [201, 202, 502, 202, 502, 422, 422, 200, 200, 200]
    assert not any(SECRET in text for text in [lab.log(), *(reply.text for reply in replies)])
    assert not any(SECRET.encode() in p.read_bytes() for p in lab.folder.glob("store/taurho.db*"))


def test_rows_go_only_to_the_remote_sources_that_are_named(lab, server, name):
    lab.register_callable("local", "constant")
    ok(register(lab, name, server.url), 201)
    server.calls.clear()
    report = lab.fit(f"{name}-lab", "all", ROWS)["report"]
    assert f"{name}:1" in [skipped["model"] for skipped in report["skipped"]]
    assert not server.calls


def test_a_model_stops_while_its_source_answers_otherwise(lab, server, name):
    ok(register(lab, name, server.url), 201)
    model, upper, before = f"{name}-lab", f"{name}-upper", server.function
    lab.fit(model, name, ROWS)
    lab.fit(upper, model, measurements(20, seed=1))
    expected = lab.predict(model, ROWS)

    server.function = lambda x: before(x) + 0.01
    # Nothing is predicted meanwhile, so the check cannot be part of a request.
    assert f"{name}:1" in eventually(lambda: ok(lab.get(f"/models/{upper}"))["stopped"])
    for stopped in model, upper:
        assert "refit" in problem(lab.ask(stopped, ROWS), 409, "source_changed")

    refit = lab.post(f"/models/{model}/refit?wait=60", json={"data": table(ROWS[:1])})
    assert ok(refit, 202)["model"] == f"{model}:2"
    assert lab.predict(model, ROWS) == pytest.approx(expected, abs=0.05)
    server.function = before
    eventually(lambda: lab.ask(f"{model}:1", ROWS).is_success)


@pytest.mark.parametrize("noise", [1e-7, 0.05])
def test_rounding_and_a_sources_own_randomness_are_no_change(lab, server, name, noise):
    rng, exact = np.random.default_rng(0), server.function
    server.function = lambda x: exact(x) + rng.normal(0, noise, len(x))
    ok(register(lab, name, server.url), 201)
    lab.fit(f"{name}-lab", name, ROWS)
    server.calls.clear()
    eventually(lambda: len(server.calls) > 2)
    ok(lab.ask(f"{name}-lab", ROWS))
