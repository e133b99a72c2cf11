"""The real service on loopback, and the data that tests send to it."""

import contextlib
import io
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import joblib
import numpy as np
import pandas as pd
import psutil

COMMAND = str(Path(sys.executable).with_name("taurho"))
KEY = "a-key-for-tests"
FEATURES = ["a", "b", "c"]


def measurements(rows=40, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=FEATURES)
    return frame.assign(y=3 * np.sin(2 * frame.a) + frame.b + rng.normal(0, 0.1, rows))


def table(frame):
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    return {"columns": list(frame.columns), "rows": rows}


def saved(model, **options):
    file = io.BytesIO()
    joblib.dump(model, file, **options)
    return file.getvalue()


def ok(reply, status=200):
    assert reply.status_code == status, reply.text
    return reply.json()


def problem(reply, status, code):
    """The detail of an error, which must be this one."""
    assert reply.headers["content-type"] == "application/problem+json"
    assert ok(reply, status)["code"] == code, reply.text
    return reply.json()["detail"]


def warnings_of(report):
    return {warning["code"]: warning["detail"] for warning in report["warnings"]}


def findings(report):
    """Without the parts that describe the table as it was sent."""
    return {key: value for key, value in report.items() if key not in ("refit", "rows", "table")}


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def environment(folder, **settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TAURHO")}
    defaults = {"store": folder / "store", "api_key": KEY, "callable_modules": "callables"}
    ours = {f"TAURHO_{name.upper()}": str(value) for name, value in (defaults | settings).items()}
    return inherited | ours | {"PYTHONPATH": str(Path(__file__).parent / "plugins")}


@contextlib.contextmanager
def running(folder, *arguments, **settings):
    """A taurho command, working in `folder`. Leaving the block kills it without warning."""
    with (folder / "log").open("ab") as log:
        process = subprocess.Popen(
            [COMMAND, *arguments],
            env=environment(folder, **settings),
            cwd=folder,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def serve(folder, *arguments, **settings):
    port = free_port()
    with (
        running(folder, "serve", "--port", str(port), *arguments, **settings) as process,
        Service(port, folder, process) as service,
    ):
        eventually(service.answers)
        yield service


class Service(httpx.Client):
    def __init__(self, port, folder, process):
        headers = {"Authorization": f"Bearer {KEY}"}
        url = f"http://127.0.0.1:{port}"
        super().__init__(base_url=url, headers=headers, timeout=90, trust_env=False)
        self.folder, self.process = folder, process

    def answers(self):
        assert self.process.poll() is None, self.log()
        with contextlib.suppress(httpx.TransportError):
            return self.get("/health/ready").is_success

    def log(self):
        return (self.folder / "log").read_text()

    def blobs(self):
        return set((self.folder / "store/blobs").glob("*"))

    def contents(self):
        """All that a refused request must leave as it was."""
        lists = [
            ok(self.get(path, params={"limit": 1000})) for path in ("/models", "/transfer-jobs")
        ]
        return lists, self.blobs()

    def upload(self, name, content, check=None, **fields):
        files = {"file": ("model", content)}
        if check is not None:
            files["check"] = ("check.csv", check.to_csv(index=False))
        return self.post("/source-models", data={"name": name, **fields}, files=files)

    def register(self, name, model, **fields):
        return ok(self.upload(name, saved(model), **fields), 201)

    def register_callable(self, name, function):
        request = {"name": name, "callable": f"callables:{function}", "features": FEATURES}
        return ok(self.post("/source-models", json=request), 201)

    def submit(self, name, source, rows, *, wait=0, headers=None, **fields):
        request = {"name": name, "sources": [source], "target": "y", "data": table(rows)} | fields
        return self.post("/transfer-jobs", params={"wait": wait}, json=request, headers=headers)

    def wait(self, job):
        return ok(self.get(f"/transfer-jobs/{job['id']}", params={"wait": 60}))

    def fit(self, name, source, rows, **fields):
        job = ok(self.submit(name, source, rows, wait=60, **fields), 202)
        assert job["status"] == "succeeded", job
        return job

    def post_file(self, path, file, **fields):
        return self.post(path, params={"wait": 60}, data=fields, files={"file": file})

    def ask(self, model, rows, **fields):
        return self.post("/predict", json={"model": model, "data": table(rows)} | fields)

    def predict(self, model, rows, **fields):
        return np.array(ok(self.ask(model, rows, **fields))["predictions"])

    def held_child(self):
        """Wait for a job to be inside the callable `held`, and give that process's id."""
        marker = self.folder / "held"
        pid = int(eventually(lambda: marker.exists() and marker.read_text()))
        marker.unlink()
        return pid
