"""The docs' examples as they are written, but for the ports."""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from tests.servers import eventually, free_port
from tests.service import environment, ok, problem, saved, started
from tests.spectra import spectra

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]


def blocks(page, language="sh"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


class Reader:
    """Types into one folder. A line that ends in & is a service, and is waited for."""

    def __init__(self, folder, stack):
        self.folder, self._stack, self._variables = folder, stack, ""
        self.ports = {"8000": free_port(), "8001": free_port()}
        self._env = {k: v for k, v in environment(folder).items() if not k.startswith("TAURHO")}
        self._env |= {"PATH": f"{Path(sys.executable).parent}:{self._env['PATH']}", "no_proxy": "*"}

    def _ported(self, text):
        return re.sub(r"(?<=[: ])800[01]\b", lambda port: str(self.ports[port[0]]), text)

    def types(self, block):
        commands, _, service = re.fullmatch(r"(?s)(.*?)(([^\n]*) &\n)?", block).groups()
        script = [
            "set -e",
            'curl() { command curl --silent --show-error --fail-with-body "$@"; }',
            self._variables,
            self._ported(commands.replace(". .venv/bin/activate", "")),
            "declare -p AUTH LENT >variables 2>/dev/null || true",
        ]
        printed = self._run("bash", "-c", "\n".join(script))
        assert '"status":"failed"' not in printed
        self._variables = (self.folder / "variables").read_text()
        if service:
            self._serve(service if "--port" in service else f"{service} --port 8000")
        return printed

    def runs(self, code):
        return self._run(sys.executable, "-c", self._ported(code))

    def _run(self, *argv):
        done = subprocess.run(argv, env=self._env, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, f"{argv[-1]}\n{done.stdout}{done.stderr}"
        return done.stdout

    def _serve(self, line):
        argv = ["env", *shlex.split(self._ported(line))]
        self._stack.enter_context(started(self.folder, argv, self._env))
        eventually(
            lambda: f"ready: http://127.0.0.1:{argv[-1]}" in (self.folder / "log").read_text()
        )

    def client(self, port, store):
        key = (self.folder / store / "api_key").read_text().strip()
        url, headers = f"http://127.0.0.1:{self.ports[port]}", {"Authorization": f"Bearer {key}"}
        return self._stack.enter_context(
            httpx.Client(base_url=url, headers=headers, trust_env=False)
        )


@pytest.fixture
def reader(tmp_path):
    with ExitStack() as stack:
        yield Reader(tmp_path, stack)


def test_the_guides_work_one_after_another(reader):
    _, commands, calls = blocks("README.md")
    assert "The source helped" in reader.types(commands)
    reader.types("taurho serve &\n")
    assert '"lower"' in reader.types(calls)
    for block in blocks("docs/serving.md"):
        reader.types(block)
    triton, exported = blocks("docs/serving.md", "python")
    assert float(reader.runs(triton).strip("[]\n")) == pytest.approx(
        float(reader.runs(exported).strip("[]\n"))
    )

    line = spectra(40, 1, instrument=1)
    tables = {"bench": spectra().rename(columns={"y": "protein"}), "line": line.drop(columns="y")}
    for name, rows in (tables | {"new": tables["line"][:3]}).items():
        rows.to_csv(reader.folder / f"{name}.csv", index=False)
    assert '"predictions"' in reader.types(*blocks("docs/calibration.md"))
    assert '"utility"' in reader.types(*blocks("docs/preferences.md"))
    client, source = reader.client("8000", "models_store"), Ridge().fit([[0], [1]], [0, 2])
    fields = {"name": "partner", "features": "a"}
    ok(client.post("/source-models", data=fields, files={"file": saved(source)}), 201)
    job = client.post(
        "/transfer-jobs?wait=60", content=blocks("docs/api.md", "json")[0], timeout=90
    )
    assert ok(job, 202)["status"] == "succeeded"
    (backup,) = (block for block in blocks("docs/store.md") if block.startswith("taurho backup"))
    assert "Restored" in reader.types(backup)


def test_a_lent_model_is_used_and_neither_side_keeps_the_others_data(reader):
    for block in blocks("docs/lending.md"):
        reader.types(block)
    ours, theirs = reader.client("8000", "models_store"), reader.client("8001", "theirs")
    assert ok(ours.get("/models/lab"))["report"]["verdict"]["outcome"] == "helped"
    found = pd.read_csv(reader.folder / "predictions.csv")
    assert found.prediction.between(found.lower, found.upper).all()

    def stored(folder):
        return b"".join(p.read_bytes() for p in (reader.folder / folder).rglob("*") if p.is_file())

    measured = pd.read_csv(reader.folder / "example/lab.csv")
    for values in measured["yield"].to_numpy(), measured.iloc[0, :4].to_numpy():
        assert np.float64(values).tobytes() in stored("models_store")
        assert np.float64(values).tobytes() not in stored("theirs")
    (graph,) = (p for p in (reader.folder / "theirs/blobs").rglob("*") if p.is_file())
    assert len(stored("models_store/blobs")) < graph.stat().st_size / 10
    problem(ours.get("/models/lab/export?allow_training_data=true"), 422, "not_exportable")
    lent = re.search(r"taurho_[\w-]+", (reader.folder / "variables").read_text())[0]
    assert lent not in (reader.folder / "log").read_text() + ours.get("/models/plant").text

    reader.types(
        f"TAURHO_STORE=theirs taurho keys revoke {ok(theirs.get('/keys'))['keys'][-1]['id']}"
    )
    request = {"model": "lab", "data": [[90, 3, 2, 5]]}
    assert "401" in problem(ours.post("/predict", json=request), 502, "source_failed")


@pytest.mark.parametrize(
    "page", ["README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: Path(p).name
)
def test_every_link_leads_somewhere(page):
    page = ROOT / page
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings
            ]
