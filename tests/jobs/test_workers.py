"""Several workers beside one API, and the ways in which they stop."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from tests.service import eventually, is_running, measurements, ok, running, serve

pytestmark = pytest.mark.slow

ROWS = measurements()


class Crew:
    def __init__(self, service, stack):
        self.service, self._stack, self._workers = service, stack, []

    def have(self, count):
        """That many workers, all ready."""
        folder = self.service.folder
        self._workers = [worker for worker in self._workers if worker.poll() is None]
        while len(self._workers) < count:
            beat = folder / os.urandom(4).hex()
            worker = running(folder, "worker", "--heartbeat", beat, drain_seconds=3)
            self._workers.append(self._stack.enter_context(worker))
            self._workers[-1].beat = beat
        eventually(lambda: all(worker.beat.exists() for worker in self._workers))

    def holding(self, name, function="held"):
        """A job that is inside that callable, and the process that the callable names."""
        (self.service.folder / "go").unlink(missing_ok=True)
        (self.service.folder / "held").unlink(missing_ok=True)
        self.service.register_callable(f"{name}-source", function)
        job = ok(self.service.submit(name, f"{name}-source", ROWS), 202)
        return job, self.service.held_child()

    def above(self, pid):
        ancestors = {parent.pid for parent in psutil.Process(pid).parents()}
        return next(worker for worker in self._workers if worker.pid in ancestors)

    def finish(self, *jobs):
        (self.service.folder / "go").touch()
        return [self.service.wait(job)["model"] for job in jobs]


@pytest.fixture(scope="module")
def crew(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("crew"), "--no-worker") as service, ExitStack() as stack:
        yield Crew(service, stack)


def test_a_new_worker_leaves_a_live_ones_job_alone_and_takes_over_a_dead_ones(crew, name):
    crew.have(1)
    job, child = crew.holding(name)
    behind = ok(crew.service.submit(name, f"{name}-source", ROWS), 202)
    crew.have(2)
    assert ok(crew.service.get(f"/transfer-jobs/{job['id']}?wait=4"))["status"] == "running"
    assert not (crew.service.folder / "held").exists()
    crew.above(child).kill()
    assert crew.service.held_child() != child
    assert not is_running(child)
    assert crew.finish(job, behind) == [f"{name}:1", f"{name}:2"]


def test_a_worker_that_wakes_after_a_takeover_adds_no_version(crew, name):
    crew.have(2)
    job, child = crew.holding(name)
    frozen = crew.above(child)
    frozen.send_signal(signal.SIGSTOP)
    other = crew.service.held_child()
    assert crew.finish(job) == [f"{name}:1"]  # Both children go on to publish.
    frozen.send_signal(signal.SIGCONT)
    eventually(lambda: not is_running(child) and not is_running(other))
    assert crew.service.fit(name, f"{name}-source", ROWS)["model"] == f"{name}:2"


def test_sigterm_lets_a_job_end_and_takes_no_other(crew, name):
    crew.have(2)
    job, child = crew.holding(name)
    (draining := crew.above(child)).terminate()
    crew.service.register_callable(f"{name}-quick", "wave")
    crew.service.fit(f"{name}-other", f"{name}-quick", ROWS)
    assert is_running(child)
    assert crew.finish(job) == [f"{name}:1"]
    assert draining.wait(30) == 0
    assert not (crew.service.folder / "held").exists()


def test_the_programs_of_a_stuck_job_end_with_its_worker_and_with_a_cancel(crew, name):
    crew.have(2)
    job, program = crew.holding(name, "stuck")
    family = [program, psutil.Process(program).ppid(), psutil.Process(program).parent().ppid()]
    crew.above(program).kill()
    eventually(lambda: not any(map(is_running, family)), 10)
    program = crew.service.held_child()
    family = [program, psutil.Process(program).ppid()]
    ok(crew.service.post(f"/transfer-jobs/{job['id']}/cancel"))
    eventually(lambda: not any(map(is_running, family)), 10)


def test_requests_that_race_for_a_name_get_distinct_versions(crew, name):
    crew.have(2)
    service = crew.service
    service.register_callable(f"{name}-source", "wave")

    def add(turn):
        if turn % 3:
            return service.register_callable(name, "wave")["version"]
        return int(service.fit(name, f"{name}-source", ROWS)["model"].partition(":")[2])

    with ThreadPoolExecutor(12) as pool:
        assert sorted(pool.map(add, range(24))) == list(range(1, 25))


def test_a_job_that_kills_its_worker_fails_after_three_tries(crew, name):
    crew.have(4)
    crew.service.register_callable(name, "kills_its_worker")
    error = ok(crew.service.submit(name, name, ROWS, wait=60), 202)["error"]
    assert error["code"] == "job_crashed"
    assert "3 times. The last time, its worker died" in error["detail"]
    assert crew.service.register_callable(name, "wave")["version"] == 2
    assert crew.service.fit(name, name, ROWS)["model"] == f"{name}:3"
