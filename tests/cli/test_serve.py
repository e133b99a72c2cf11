import json
import os
import pty
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.service import COMMAND, environment, free_port, ok, serve, taurho


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """A first start, as `make run` does it, in a folder with an `app.py` of the user's own."""
    folder = tmp_path_factory.mktemp("demo")
    (folder / "app.py").write_text("raise SystemExit('not taurho')")
    with serve(folder, demo="true", api_key="") as service:
        service.key = taurho(folder, "key", api_key="").stdout.strip()
        service.headers["Authorization"] = f"Bearer {service.key}"
        yield service


def test_the_key_is_private_and_stays_out_of_the_log(demo):
    assert len(demo.key) > 40
    assert demo.key not in demo.log()
    for path in demo.folder / "store", *(demo.folder / "store").rglob("*"):
        assert path.stat().st_mode & 0o077 == 0


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_logs_curl_line_works(demo):
    line = next(line for line in demo.log().splitlines() if "curl" in line)
    env = {"PATH": os.environ["PATH"]}
    reply = json.loads(subprocess.check_output(line, shell=True, env=env))
    assert reply["lower"] < reply["predictions"] < reply["upper"]
    errors = ok(demo.get(f"/models/{reply['model']}"))["report"]["rmse"]
    assert errors["transferred"] < 0.6 * min(errors["source_only"], errors["target_only"])


def test_the_examples_in_the_docs_work(demo):
    files = taurho(demo.folder, "example", str(demo.folder / "example")).stdout.split()
    paths = ok(demo.get("/openapi.json"))["paths"]
    for path, file in zip(["/source-models", "/transfer-jobs", "/predict"], files, strict=True):
        as_json, as_form = paths[path]["post"]["requestBody"]["content"].values()
        fields = {name: field["example"] for name, field in as_form["schema"]["properties"].items()}
        del fields["file"]
        form = {"data": fields, "files": {"file": Path(file).read_bytes()}}
        for body in {"json": as_json["example"]}, form:
            reply = demo.post(f"{path}?wait=60", **body)
            assert reply.is_success, reply.text
            assert reply.json().get("status", "succeeded") == "succeeded"
    request = {"model": "formula", "data": [[95, 1, 1, 0]]}
    assert ok(demo.post("/predict", json=request))["predictions"] == [2]


def test_a_terminal_is_shown_the_key(tmp_path):
    ours, theirs = pty.openpty()
    argv = [COMMAND, "serve", "--no-worker", "--port", str(free_port())]
    with (
        subprocess.Popen(argv, env=environment(tmp_path, api_key=""), stdout=theirs) as process,
        os.fdopen(ours) as terminal,
    ):
        os.close(theirs)
        shown = [terminal.readline() for _ in range(5)]
        process.terminate()
    key = (tmp_path / "store/api_key").read_text().strip()
    assert shown[0].endswith(f"/#key={key}\n")
    assert f"Bearer {key}" in shown[-1]


def test_what_stops_a_command_is_said_in_a_line(demo, tmp_path):
    for result, cause in [
        (taurho(tmp_path, "serve", "--port", str(demo.base_url.port)), "Try another --port"),
        (taurho(tmp_path, "serve", max_columns="many"), "TAURHO_MAX_COLUMNS"),
        (taurho(tmp_path, "key", api_key=""), "Start `taurho serve` first"),
    ]:
        assert result.returncode == 1
        assert cause in result.stderr
        assert len(result.stderr.splitlines()) == 1


def test_the_api_loads_none_of_the_fitting_libraries():
    code = "import sys, app.main, app.demo.seed; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "joblib", "numba", "onnx", "scipy"} & set(loaded)
