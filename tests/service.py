"""The real service on loopback, and the data that tests send to it."""

import contextlib
import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import joblib
import numpy as np
import pandas as pd
import psutil
from obstore.store import LocalStore, S3Store

from app.settings import Settings
from tests.servers import eventually, free_port, program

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


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def on_sqlite(folder):
    return {}


# From a test's folder to the settings for its database and blobs. `--servers` replaces it.
backing = on_sqlite


def settings_for(folder, **settings):
    defaults = {"store": folder / "store", "api_key": KEY, "callable_modules": "callables"}
    return defaults | {"takeover_seconds": 3, "drain_seconds": 1} | backing(folder) | settings


def environment(folder, **settings):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("TAURHO")}
    ours = {f"TAURHO_{n.upper()}": str(v) for n, v in settings_for(folder, **settings).items()}
    return inherited | ours | {"PYTHONPATH": str(Path(__file__).parent / "plugins")}


def store_settings(folder, **settings):
    """For a test that opens the store itself."""
    given = {"database_url": "", "blob_url": ""} | settings_for(folder, **settings)
    return Settings(**{name: value or None for name, value in given.items()})


def taurho(folder, *arguments, **settings):
    env = environment(folder, **settings)
    argv = [COMMAND, *map(str, arguments)]
    return subprocess.run(argv, env=env, cwd=folder, capture_output=True, text=True, timeout=90)


def running(folder, *arguments, **settings):
    return started(folder, [COMMAND, *arguments], environment(folder, **settings))


@contextlib.contextmanager
def started(folder, argv, env):
    """A command, working in `folder`. Leaving the block kills it without warning."""
    with (folder / "log").open("ab") as log:
        process = subprocess.Popen(
            argv, env=env, cwd=folder, stdout=log, stderr=log, start_new_session=True
        )
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def serve(folder, *arguments, **settings):
    port = free_port()
    with (
        running(folder, "serve", "--port", str(port), *arguments, **settings) as process,
        Service(port, folder, process, **settings) as service,
    ):
        eventually(service.answers)
        yield service


class Service(httpx.Client):
    def __init__(self, port, folder, process, **settings):
        headers = {"Authorization": f"Bearer {KEY}"}
        url = f"http://127.0.0.1:{port}"
        super().__init__(base_url=url, headers=headers, timeout=90, trust_env=False)
        self.folder, self.process = folder, process
        self.settings = store_settings(folder, **settings)

    def answers(self):
        assert self.process.poll() is None, self.log()
        with contextlib.suppress(httpx.TransportError):
            return self.get("/health/ready").is_success

    def log(self):
        return (self.folder / "log").read_text()

    @property
    def files(self):
        url = self.settings.blob_url
        return S3Store.from_url(url) if url else LocalStore(self.settings.store / "blobs")

    def blobs(self):
        return {one["path"] for one in self.files.list().collect()}

    def blob(self, key):
        return bytes(self.files.get(key).bytes())

    def database_bytes(self):
        """SQLite's files as they are on disk, or PostgreSQL's rows."""
        if url := self.settings.database_url:
            return subprocess.check_output([program("pg_dump"), url.get_secret_value()])
        return b"".join(path.read_bytes() for path in self.settings.store.glob("taurho.db*"))

    def with_key(self, **fields):
        """Another client, with a new key."""
        other = Service(self.base_url.port, self.folder, self.process)
        key = ok(self.post("/keys", json={"name": "for a test"} | fields), 201)["key"]
        other.headers["Authorization"] = f"Bearer {key}"
        return other

    def ask_with(self, key, model, rows):
        request, headers = {"model": model, "data": table(rows)}, {"Authorization": f"Bearer {key}"}
        return self.post("/predict", json=request, headers=headers)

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
