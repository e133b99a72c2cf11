"""The commands that call a service."""

import io
import json
import os
import pty
import signal
import subprocess
import sys
from contextlib import suppress

import pandas as pd
import psutil
import pytest

from tests.servers import eventually, free_port
from tests.service import COMMAND, KEY, environment, measurements, ok, saved, taurho

ROWS, NEW = measurements(), measurements(6, seed=1).drop(columns="y")


@pytest.fixture
def folder(tmp_path, partner):
    (tmp_path / "their model.joblib").write_bytes(saved(partner))
    ROWS.rename(columns={"a": "dose = mg"}).to_excel(tmp_path / "lab.xlsx", index=False)
    NEW.to_csv(tmp_path / "new.csv", index=False)
    return tmp_path


@pytest.fixture
def remote(folder, service):
    """From another machine, as it were: there is no store here."""
    return lambda *arguments, **settings: taurho(
        folder, *arguments, url=service.base_url, **settings
    )


def printed(result):
    assert result.returncode == 0, result.stderr
    return result.stdout


def on_terminal(folder, *arguments):
    ours, theirs = pty.openpty()
    env, shown = environment(folder) | {"TERM": "xterm", "COLUMNS": "100"}, b""
    with subprocess.Popen([COMMAND, *arguments], env=env, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with suppress(OSError), os.fdopen(ours, "rb", 0) as terminal:
            while part := terminal.read(4096):
                shown += part
    assert process.returncode == 0, shown
    return shown.decode()


def test_with_no_service_a_transfer_still_does_the_whole_job(folder):
    assert "has no store" in taurho(folder, "models", database_url="").stderr
    transfer = (
        "transfer",
        "their model.joblib",
        "lab.xlsx",
        "--target",
        "y",
        "--rename",
        "dose = mg=a",
    )
    result = taurho(folder, *transfer, api_key="")
    assert "Made lab:1" in printed(result)
    assert "Transferred" in result.stdout
    assert '"level"' not in result.stderr
    printed(taurho(folder, "predict", "lab", "new.csv", "-o", "out.xlsx", api_key=""))
    found = pd.read_excel(folder / "out.xlsx", engine="openpyxl")
    assert (found.prediction - measurements(6, seed=1).y).abs().max() < 1.5
    assert (found.lower < found.prediction).all()

    def is_ours(process):
        with suppress(psutil.Error):
            return process.environ().get("TAURHO_STORE") == str(folder / "store")

    eventually(lambda: not any(map(is_ours, psutil.process_iter())), 10)


def test_the_stores_own_service_is_found_on_any_port(service, folder, name):
    service.fit(name, "partner", ROWS)
    shown = on_terminal(service.folder, "predict", name, str(folder / "new.csv"))
    assert f"{service.predict(name, NEW)[0]:.6g}" in shown
    assert "Sending new.csv" in shown
    assert "Starting" not in shown


def test_a_remote_service_does_the_main_job(remote, service, folder, name):
    assert (
        printed(remote("register", "their model.joblib", "--name", f"{name}-s")) == f"{name}-s:1\n"
    )
    transfer = "transfer", f"{name}-s", "lab.xlsx", "--target", "y", "--rename", "dose = mg=a"
    assert "40 rows will be used" in printed(remote(*transfer, "--dry-run"))
    job = json.loads(printed(remote(*transfer, "--name", name, "--set", "method=paper", "--json")))
    assert job == service.wait(job)
    assert job["report"]["method"] == "paper"
    piped = pd.read_csv(io.StringIO(printed(remote("predict", name, "new.csv"))))
    assert piped.prediction.tolist() == pytest.approx(service.predict(name, NEW))
    best = ok(service.post_file(f"/models/{name}/suggestions", NEW.to_csv()))["rows"][0]
    first = printed(remote("suggest", name, "new.csv")).splitlines()[2].split()
    assert first[:2] == [str(best + 1), f"{NEW.a[best]:.6g}"]
    assert f"Made {name}:2" in printed(remote("refit", name, "lab.xlsx"))
    assert f"{name}:2" in printed(remote("models"))
    assert job["report"]["verdict"]["text"] in printed(remote("models", f"{name}:1"))
    assert job["id"] in printed(remote("jobs"))
    assert not (folder / "store").exists()


def test_keys_are_managed_from_afar(remote):
    made = json.loads(printed(remote("keys", "create", "[bold]x", "--model", "partner", "--json")))
    assert "[bold]x" in printed(remote("keys", "list"))
    assert printed(remote("predict", "partner", "new.csv", "--json", api_key=made["key"]))
    printed(remote("keys", "revoke", made["id"]))
    assert "does not take this key" in remote("models", api_key=made["key"]).stderr


def test_exit_codes_tell_what_went_wrong(remote, service, folder, name):
    service.register_callable(name, "raises")
    ROWS.to_csv(folder / "lab.csv")
    (folder / "store").mkdir()
    (folder / "store/api_key").write_text(KEY)
    for result, code, cause in [
        (remote("models", "absent"), 1, "(unknown_model)"),
        (remote("models", ".."), 1, "(invalid_reference)"),
        (remote("transfer", name, "lab.csv", "--target", "y"), 1, "(source_failed)"),
        (remote("models", api_key=""), 1, "Set TAURHO_API_KEY"),
        (remote("predict", "partner", "absent.csv"), 2, "does not exist"),
        (remote("predict", "partner", "new.csv", "-o", "new.csv"), 2, "--force"),
        (taurho(folder, "jobs", "--url", f"http://127.0.0.1:{free_port()}"), 3, "does not answer"),
    ]:
        assert (result.returncode, result.stdout) == (code, "")
        assert cause in result.stderr
        assert "Traceback" not in result.stderr


def test_a_refusal_leaves_no_source_and_no_file(remote, folder, leaves_nothing):
    assert "'a'" in remote("transfer", "their model.joblib", "lab.xlsx", "--target", "y").stderr
    before = sorted(folder.iterdir())
    assert remote("predict", "partner", "lab.xlsx", "-o", "out.csv").returncode == 1
    assert sorted(folder.iterdir()) == before


def test_a_header_cannot_steer_the_terminal(remote, folder):
    ROWS.assign(**{"\x1b[2J[red]": 1}).to_csv(folder / "odd.csv", index=False)
    shown = printed(remote("transfer", "partner", "odd.csv", "--target", "y", "--dry-run"))
    assert "\\x1b[2J[red]" in shown


def test_a_files_name_never_puts_a_source_in_a_transferred_models_place(
    remote, service, folder, name
):
    service.fit(name, "partner", ROWS)
    (folder / "their model.joblib").rename(folder / f"{name}.joblib")
    assert printed(remote("register", f"{name}.joblib")) == f"{name}-source:1\n"


def test_empty_rows_count_in_row_numbers(remote, folder):
    (folder / "gap.csv").write_text("a,b,c\n1,2,3\n,,\n4,5,6\n")
    assert json.loads(printed(remote("predict", "partner", "gap.csv", "--json")))[
        "row_numbers"
    ] == [1, 3]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP])
def test_an_interruption_cancels_the_job(service, folder, name, stop):
    service.register_callable(f"{name}-s", "held")
    ROWS.to_csv(folder / "lab.csv")
    argv = [COMMAND, "transfer", f"{name}-s", folder / "lab.csv", "--target", "y", "--name", name]
    with subprocess.Popen(argv, env=environment(service.folder)) as process:
        service.held_child()
        process.send_signal(stop)
    (job,) = (one for one in ok(service.get("/transfer-jobs"))["jobs"] if one["name"] == name)
    assert (process.returncode, job["status"]) == (130, "cancelled")


def test_help_loads_no_heavy_library():
    code = "import sys, app.cli.commands; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"httpx", "numpy", "pydantic", "sqlalchemy"} & set(loaded)
