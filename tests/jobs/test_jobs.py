from concurrent.futures import ThreadPoolExecutor

import pytest

from app.transfer.schemas import TransferJob
from tests.service import eventually, is_running, measurements, ok, problem

ROWS = measurements()


@pytest.fixture
def held(service, name):
    """A source whose jobs wait until this file exists."""
    go = service.folder / "go"
    go.unlink(missing_ok=True)
    (service.folder / "held").unlink(missing_ok=True)
    service.register_callable(f"{name}-held", "held")
    yield f"{name}-held", go
    go.touch()


def cancel(service, job):
    return service.post(f"/transfer-jobs/{job['id']}/cancel")


def test_a_job_is_accepted_listed_and_awaited(service, name, held):
    source, go = held
    reply = service.submit(name, source, ROWS)
    job = ok(reply, 202)
    assert service.held_child() != service.process.pid
    running = ok(service.get(reply.headers["location"], params={"wait": 0.05}))
    assert (running["status"], running["model"], running["report"]) == ("running", None, None)
    listed = ok(service.get("/transfer-jobs", params={"status": "running"}))["jobs"]
    assert [other["id"] for other in listed] == [job["id"]]
    assert job["id"] in problem(service.delete(f"/models/{source}"), 409, "source_in_use")
    go.touch()
    done = service.wait(job)
    assert (done["status"], done["progress"], done["model"]) == ("succeeded", 1, f"{name}:1")
    problem(cancel(service, job), 409, "job_ended")


def test_a_long_job_shows_progress(service, name):
    job = ok(service.submit(name, "partner", measurements(3000), folds=50), 202)
    eventually(lambda: 0 < ok(service.get(f"/transfer-jobs/{job['id']}"))["progress"] < 1)
    ok(cancel(service, job))


def test_cancelling_stops_the_work_and_leaves_nothing(service, name, held):
    source, _ = held
    before = service.blobs()
    running, queued = (ok(service.submit(name, source, ROWS), 202) for _ in range(2))
    child = service.held_child()
    for job in queued, running, running:
        assert ok(cancel(service, job))["status"] == "cancelled"
    eventually(lambda: not is_running(child))
    assert service.blobs() == before
    assert service.delete(f"/models/{source}").status_code == 204
    assert service.fit(name, "partner", ROWS)["model"] == f"{name}:1"
    assert not any(job["id"] in line and "error" in line for line in service.log().splitlines())


def test_one_names_jobs_keep_their_order_and_do_not_hold_up_others(service, name, held):
    source, go = held
    slow, quick = (ok(service.submit(name, s, ROWS), 202) for s in (source, "partner"))
    service.held_child()
    service.fit(f"{name}-other", "partner", ROWS)
    go.touch()
    assert [service.wait(job)["model"] for job in (slow, quick)] == [f"{name}:1", f"{name}:2"]


@pytest.mark.parametrize(
    ("function", "reason"), [("crashes", "status 9"), ("segfaults", "signal 11")]
)
def test_a_job_that_kills_its_process_fails_alone(service, name, function, reason):
    service.register_callable(name, function)
    job = ok(service.submit("never", name, ROWS, wait=60), 202)
    assert (job["status"], job["error"]["code"]) == ("failed", "job_crashed")
    assert reason in job["error"]["detail"]
    eventually(lambda: service.log().count(f'"job crashed","job":"{job["id"]}"') == 3)
    service.fit(name, "partner", ROWS)


def test_an_idempotency_key_gives_one_job(service, partner, name):
    service.register(f"{name}-source", partner)

    def submit(rows=ROWS, **fields):
        headers = {"Idempotency-Key": name}
        return service.submit(name, f"{name}-source", rows, wait=60, headers=headers, **fields)

    with ThreadPoolExecutor(6) as pool:
        jobs = list(pool.map(lambda _: ok(submit(), 202), range(6)))
    service.register(f"{name}-source", partner)
    jobs.append(ok(submit(), 202))
    assert {(job["id"], job["model"]) for job in jobs} == {(jobs[0]["id"], f"{name}:1")}
    for other in submit(seed=1), submit(ROWS[1:]):
        problem(other, 409, "idempotency_key_reused")


@pytest.mark.parametrize("job_id", ["absent", "%00"])
def test_an_unknown_job_is_a_404(service, job_id):
    problem(service.get(f"/transfer-jobs/{job_id}"), 404, "unknown_job")
    problem(service.post(f"/transfer-jobs/{job_id}/cancel"), 404, "unknown_job")


def test_a_stored_report_is_served_whatever_its_fields():
    fields = {"id": "1", "name": "lab", "status": "succeeded", "progress": 1, "model": "lab:1"}
    times = {"created_at": 0, "finished_at": 1}
    job = TransferJob(**fields, **times, kind="transfer", error=None, report={"tau": 0.4})
    assert job.model_dump()["report"] == {"tau": 0.4}
