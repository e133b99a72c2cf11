"""While the store fails, loaded models predict, the rest is refused cleanly, and jobs wait."""

import errno
import subprocess
import time
from contextlib import contextmanager

import psutil
import pytest

from tests.service import eventually, measurements, ok, problem, saved, serve

ROWS = measurements()


def ride_out(service, partner, outage, code):
    service.register("partner", partner)
    service.register_callable("held", "held")
    service.fit("lab", "partner", ROWS)
    ok(service.put("/models/lab/aliases/live", json={"version": 1}))
    expected = service.predict("lab", ROWS).tolist()
    jobs = [ok(service.submit("later", source, ROWS), 202) for source in ("held", "partner")]
    service.held_child()
    with service.with_key(models=["lab"]) as borrower:
        time.sleep(1)  # A process's round, in which it learns of the key and the alias.
        with outage:
            (service.folder / "go").touch()
            for _ in range(8):  # For longer than a take-over takes.
                for client, model in (service, "lab"), (borrower, "lab@live"), (service, "lab:1"):
                    assert client.predict(model, ROWS).tolist() == expected
                time.sleep(0.5)
            if code:
                problem(service.upload("refused", saved(partner)), 503, code)
                problem(service.submit("refused", "partner", ROWS), 503, code)
                assert "taurho_requests_total" in service.get("/metrics").text
    assert [service.wait(job)["model"] for job in jobs] == ["later:1", "later:2"]
    assert service.register("refused", partner)["version"] == 1
    assert service.fit("lab", "partner", ROWS)["model"] == ok(service.ask("lab", ROWS))["model"]
    eventually(lambda: len(service.blobs()) == 2 + 2 * 4)
    assert "job crashed" not in service.log()
    assert service.log().count("\n") < 1000


@pytest.fixture
def small_disk(tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=30m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("filling a disk needs the right to mount a small one")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@contextmanager
def filled(disk):
    with pytest.raises(OSError, match=str(errno.ENOSPC)):
        (disk / "filler").write_bytes(bytes(31 * 2**20))
    yield
    (disk / "filler").unlink()


@contextmanager
def between(stop, start):
    stop()
    try:
        yield
    finally:
        start()


@pytest.mark.slow
def test_a_full_disk(tmp_path, small_disk, partner, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(small_disk))
    with serve(tmp_path, store=small_disk / "store", blob_url="", sweep_seconds=5) as service:
        ride_out(service, partner, filled(small_disk), "storage_full")


@pytest.mark.servers
def test_a_database_that_restarts(tmp_path, partner, own_postgresql):
    with serve(tmp_path, database_url=own_postgresql.new_database(), sweep_seconds=5) as service:
        outage = between(own_postgresql.stop, own_postgresql.start)
        ride_out(service, partner, outage, "database_unavailable")


@pytest.mark.servers
def test_a_database_that_hangs(tmp_path, partner, own_postgresql):
    server, processes = psutil.Process(own_postgresql.pid), []

    def freeze():
        server.suspend()
        processes.extend(server.children())
        for process in processes:
            process.suspend()

    def thaw():
        for process in *processes, server:
            process.resume()

    with serve(tmp_path, database_url=own_postgresql.new_database(), sweep_seconds=5) as service:
        ride_out(service, partner, between(freeze, thaw), None)


@pytest.mark.servers
def test_a_bucket_that_goes_away(tmp_path, partner, s3):
    with serve(tmp_path, sweep_seconds=5) as service:
        ride_out(service, partner, between(s3.close, s3.start), "storage_unavailable")
