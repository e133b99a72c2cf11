"""`serve --workers`, and what its processes must agree on: versions, metrics and the log."""

import json
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.service import KEY, Service, eventually, is_running, measurements, ok, problem, serve

ROWS = measurements()


def api_processes(service):
    children = psutil.Process(service.process.pid).children()
    return [child for child in children if is_running(child.pid) and "api" in child.cmdline()]


@pytest.fixture(scope="module")
def pair(tmp_path_factory, partner):
    """A client for each of two API processes. A connection stays with the one that took it."""
    with serve(tmp_path_factory.mktemp("pair"), "--workers", "2") as first:
        processes = psutil.Process(first.process.pid), *api_processes(first)
        first.register("partner", partner)
        with (
            Service(first.base_url.port, first.folder, first.process) as one,
            Service(first.base_url.port, first.folder, first.process) as other,
        ):

            def connected():
                for client, asleep in (one, processes[1]), (other, processes[0]):
                    asleep.suspend()
                    ok(client.get("/health/live"))
                    asleep.resume()
                return one, other

            yield connected


def samples(service):
    families = text_string_to_metric_families(service.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_a_change_holds_in_every_process_once_it_is_reported(pair, name):
    writer, reader = pair()
    for version in range(1, 25):
        writer.register_callable(name, "wave")
        assert ok(reader.ask(name, ROWS[:1]))["model"] == f"{name}:{version}"
        ok(writer.put(f"/models/{name}/aliases/live", json={"version": version}))
        assert ok(reader.ask(f"{name}@live", ROWS[:1]))["model"] == f"{name}:{version}"
    job = writer.fit(name, "partner", ROWS)
    assert ok(reader.ask(name, ROWS[:1]))["model"] == job["model"]
    writer.delete(f"/models/{job['model']}")
    assert reader.ask(job["model"], ROWS[:1]).status_code == 404


def test_a_key_works_and_is_revoked_in_every_process_at_once(pair):
    writer, reader = pair()
    for _ in range(20):
        made = ok(writer.post("/keys", json={"name": "brief"}), 201)
        ok(reader.ask_with(made["key"], "partner", ROWS[:1]))
        assert writer.delete(f"/keys/{made['id']}").status_code == 204
        assert reader.ask_with(made["key"], "partner", ROWS[:1]).status_code == 401


def test_metrics_add_up_over_processes(pair, name):
    one, other = pair()
    before = samples(one)
    model = one.fit(name, "partner", ROWS)["model"]
    for client in one, one, other:
        ok(client.ask(name, ROWS[:4].assign(a=[0, 0, 0, 99])))
    other.get("/no/such/path")
    for client in one, other:
        now = samples(client)

        def rise(*key, now=now):
            return now[key] - before.get(key, 0)

        assert rise("taurho_requests_total", "POST", "/predict", "200") == 3
        assert rise("taurho_request_seconds_count", "POST", "/predict", "200") == 3
        assert rise("taurho_requests_total", "GET", "other", "404") == 1
        assert rise("taurho_predicted_rows_total", model) == 12
        assert rise("taurho_outside_rows_total", model) == 3
        assert rise("taurho_job_seconds_count", "succeeded") == 1
        assert rise("taurho_job_seconds_sum", "succeeded") > 0


def test_metrics_show_the_queue(pair, name):
    service, _ = pair()
    service.register_callable(name, "held")
    jobs = [ok(service.submit(f"{name}-lab", name, ROWS), 202) for _ in range(3)]
    service.held_child()
    found = samples(service)
    assert (found["taurho_jobs_queued",], found["taurho_jobs_running",]) == (2, 1)
    for job in reversed(jobs):
        ok(service.post(f"/transfer-jobs/{job['id']}/cancel"))


def test_the_log_has_a_line_for_a_request_and_none_of_its_values(pair, name):
    service, _ = pair()
    service.register_callable(name, "quotes")
    rows, headers = [[0.1234567, 1, 2]], {"X-Request-ID": f"id-{name}"}
    bad = service.post("/predict?secret=1234567", json={"model": name, "data": [["1234567", 1, 2]]})
    reply = service.post("/predict", json={"model": name, "data": rows}, headers=headers)
    assert reply.headers["x-request-id"] == f"id-{name}"

    def lines(identity):
        return [json.loads(line) for line in service.log().splitlines() if identity in line]

    eventually(lambda: len(lines(f"id-{name}")) == 2)
    failure, request = lines(f"id-{name}")
    assert (failure["error"], request["status"], request["model"]) == (
        "ValueError",
        502,
        f"{name}:1",
    )
    assert lines(bad.headers["x-request-id"])[0]["code"] == "not_a_number"
    assert "1234567" not in service.log()
    assert KEY not in service.log()
    ok(service.post_file("/predict", "a,b,c\n1,2,3\n", model="partner"))
    eventually(lambda: lines(service.post("/absent", headers=headers).headers["x-request-id"])[2:])
    assert '"warning"' not in service.log()


@pytest.mark.slow
def test_a_process_that_dies_is_replaced_and_none_outlives_the_server(tmp_path):
    with serve(tmp_path, "--workers", "2", "--no-worker") as service:
        (first,) = api_processes(service)
        first.kill()
        eventually(lambda: not is_running(first.pid))
        eventually(service.answers)
        (second,) = eventually(lambda: [p for p in api_processes(service) if p.pid != first.pid])
        service.process.kill()
        eventually(lambda: not is_running(second.pid))


def test_a_callable_that_hangs_does_not_outlast_the_drain(tmp_path):
    with serve(tmp_path, "--no-worker") as service, ThreadPoolExecutor() as threads:
        service.register_callable("held", "held")
        waiting = threads.submit(service.ask, "held", ROWS)
        service.held_child()
        service.process.terminate()
        problem(waiting.result(), 503, "shutting_down")
        assert service.process.wait(30) == 0
