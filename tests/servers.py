"""A real PostgreSQL and a real S3 server of the tests' own, on loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import httpx
import psycopg

TOOLS = Path(__file__).parent.parent / ".venv/tools/bin"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    places = os.pathsep.join(map(str, [TOOLS, *debian, os.environ["PATH"]]))
    found = shutil.which(name, path=places)
    assert found, f"{name} is not installed. See Development in docs/architecture.md."
    return found


class PostgreSQL:
    def __init__(self):
        # Not under pytest's folder, which its user could not enter. It refuses to run as root.
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="taurho-pg-")), free_port()
        self._user = "postgres" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--auth=trust", "--username=taurho", "--encoding=UTF8", "--no-sync")
        self.start()

    def _run(self, name, *arguments):
        argv = [program(name), "-D", self.folder / "data", *arguments]
        subprocess.run(argv, user=self._user, cwd=self.folder, check=True, capture_output=True)

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder}"
        self._run("pg_ctl", "start", "-o", options, "-l", self.folder / "log")

    def stop(self):
        """As in a crash."""
        self._run("pg_ctl", "stop", "-m", "immediate")

    @property
    def pid(self):
        return int((self.folder / "data/postmaster.pid").read_text().split()[0])

    def new_database(self, name=None):
        server, name = f"postgresql://taurho@127.0.0.1:{self.port}", name or f"d{uuid.uuid4().hex}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


class S3:
    """MinIO, with one bucket."""

    def __init__(self, folder):
        self._folder, self._port = folder, free_port()
        (folder / "blobs").mkdir()
        # With these set, the client looks nowhere else for a server or for credentials.
        self.variables = {
            "AWS_ENDPOINT": f"http://127.0.0.1:{self._port}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "taurho",
            "AWS_SECRET_ACCESS_KEY": "a-secret-for-tests",
        }
        self.start()

    def start(self):
        env = {"MINIO_ROOT_USER": "taurho", "MINIO_ROOT_PASSWORD": "a-secret-for-tests"}
        env |= {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off", "HOME": str(self._folder / ".home")}
        env |= {"MINIO_CI_CD": "on", "PATH": os.environ["PATH"]}
        argv = [program("minio"), "server", "--address", f"127.0.0.1:{self._port}", self._folder]
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen(argv, env=env, stdout=quiet, stderr=quiet)
        eventually(self._answers)

    def _answers(self):
        with contextlib.suppress(httpx.TransportError):
            url = f"{self.variables['AWS_ENDPOINT']}/minio/health/cluster"
            return httpx.get(url, trust_env=False).is_success

    def close(self):
        self._process.kill()
        self._process.wait()

    def new_prefix(self):
        return f"s3://blobs/{uuid.uuid4().hex}"
