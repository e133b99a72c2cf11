"""What each release stored opens, whole, in this one. `releases/write.py` makes the fixtures."""

import json
import shutil
import subprocess
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.servers import program
from tests.service import measurements, ok, serve, taurho

FIXTURES = sorted(Path(__file__).with_name("releases").glob("*.zip"))


def assert_holds(found, expected):
    """A later release may add fields, and another processor may round otherwise."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == (pytest.approx(expected, rel=1e-7) if type(expected) is float else expected)


def assert_opens(folder, kind, **settings):
    expected = json.loads((folder / f"{kind}.json").read_text())
    with serve(folder, **settings) as service:
        for request, answer in expected["answers"]:
            assert_holds(ok(service.post("/predict", json=request)), answer)
        for path, reply in expected["reads"].items():
            assert_holds(ok(service.get(path)), reply)
        rows = measurements(5, seed=3)
        statuses = [service.ask_with(expected["key"], m, rows).status_code for m in ("lab", "wave")]
        assert statuses == [200, 403]
        assert service.wait(expected["waiting"])["model"] == "later:1"
        refit = ok(service.post_file("/models/lab/refit", rows.to_csv()), 202)
        assert (refit["model"], refit["report"]["rows"]["used"]) == ("lab:3", 35)
        rows = {"data": expected["spectra"]}
        assert_holds(ok(service.post("/models/line/components", json=rows)), expected["components"])
        assert ok(service.post("/models/line/refit?wait=60", json=rows), 202)["model"] == "line:3"


@pytest.fixture(params=FIXTURES, ids=lambda path: path.stem)
def folder(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def test_this_release_has_a_fixture():
    assert version("taurho") in [path.stem for path in FIXTURES]


def test_a_sqlite_store_opens(folder):
    assert_opens(folder, "sqlite", store=folder / "sqlite", database_url="", blob_url="")


@pytest.mark.slow
def test_a_backup_is_restored(folder):
    taurho(folder, "restore", "backup.zip").check_returncode()
    assert_opens(folder, "sqlite")


@pytest.mark.servers
def test_a_postgresql_store_opens(folder, postgresql):
    url = postgresql.new_database()
    subprocess.run([program("pg_restore"), "-d", url, folder / "postgresql.dump"], check=True)
    assert_opens(folder, "postgresql", store=folder / "postgresql", database_url=url, blob_url="")
