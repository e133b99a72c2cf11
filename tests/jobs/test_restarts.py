import os
import signal
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.service import eventually, is_running, measurements, ok, running, serve

ROWS = measurements()


def worker_of(child):
    return psutil.Process(child).parent().ppid()  # The fork server stands between them.


@pytest.mark.parametrize(
    ("send", "number"),
    [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)],
)
@pytest.mark.slow
def test_accepted_jobs_finish_once_after_a_stop(tmp_path, send, number):
    with serve(tmp_path) as service:
        service.register_callable("held", "held")
        jobs = [ok(service.submit("lab", "held", ROWS), 202) for _ in range(4)]
        child = service.held_child()
        worker = worker_of(child)
        send(service.process.pid, number)
        service.process.wait(30)
        eventually(lambda: not is_running(child) and not is_running(worker))
        assert "traceback" not in service.log().lower()
    (tmp_path / "go").touch()
    with serve(tmp_path) as service:
        assert [service.wait(job)["model"] for job in jobs] == [f"lab:{i + 1}" for i in range(4)]
        assert len(service.blobs()) == 8


@pytest.mark.slow
def test_clean_stops_do_not_count_against_a_job(tmp_path):
    with serve(tmp_path, "--no-worker") as service:
        service.register_callable("held", "held")
        job = ok(service.submit("lab", "held", ROWS), 202)
        assert ok(service.get(f"/transfer-jobs/{job['id']}?wait=0.3"))["status"] == "queued"
        for _ in range(3):
            with running(tmp_path, "worker") as worker:
                service.held_child()
                worker.terminate()
                assert worker.wait(30) == 0
        assert "warning" not in service.log().lower()
        (tmp_path / "go").touch()
        with running(tmp_path, "worker"):
            assert service.wait(job)["model"] == "lab:1"


@pytest.mark.slow
def test_serve_replaces_a_dead_worker(tmp_path):
    with serve(tmp_path) as service:
        service.register_callable("held", "held")
        job = ok(service.submit("lab", "held", ROWS), 202)
        child = service.held_child()
        os.kill(worker_of(child), signal.SIGKILL)
        eventually(lambda: not is_running(child))
        (tmp_path / "go").touch()
        assert service.wait(job)["model"] == "lab:1"


def test_sigterm_answers_those_who_wait_and_lets_requests_and_jobs_end(tmp_path):
    with serve(tmp_path, drain_seconds=30) as service, ThreadPoolExecutor() as pool:
        service.register_callable("held", "held")
        waiting = pool.submit(service.submit, "lab", "held", ROWS, wait=60)
        service.held_child()
        asking = pool.submit(service.ask, "held", ROWS)
        assert service.held_child() == service.process.pid
        service.process.terminate()
        assert ok(waiting.result(), 202)["status"] == "running"
        (tmp_path / "go").touch()
        ok(asking.result())
        assert service.process.wait(30) == 0
    with serve(tmp_path, "--no-worker") as service:
        ok(service.ask("lab", ROWS))
