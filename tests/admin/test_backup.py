import re
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from app.admin.backup import back_up
from app.errors import Problem
from app.models import catalogue
from app.models.references import Reference
from app.storage.store import Store
from tests.servers import program
from tests.service import measurements, ok, problem, serve, taurho

ROWS = measurements()
DOCS = Path(__file__).parents[2] / "docs/store.md"


def fill(service, partner):
    service.register("partner", partner)
    for seed in 0, 1:
        service.fit("lab", "partner", measurements(seed=seed))
    ok(service.put("/models/lab/aliases/live", json={"version": 1}))
    ok(service.post_file("/models/lab/scores", ROWS.to_csv()), 201)
    service.fit("gone", "partner", ROWS)
    service.delete("/models/gone")


def state(service):
    paths = "/models/lab:1", "/models/lab", "/models/lab/scores", "/models/lab/aliases", "/keys"
    answers = [ok(service.ask(model, ROWS, interval=0.9)) for model in ("lab", "lab@live")]
    return [ok(service.get(path)) for path in paths], answers


def assert_goes_on(service):
    assert service.fit("gone", "partner", ROWS)["model"] == "gone:2"
    ok(service.post_file("/models/lab/scores", ROWS.to_csv()), 201)
    assert ok(service.post_file("/models/lab/refit", ROWS.to_csv()), 202)["model"] == "lab:3"
    problem(service.delete("/models/partner"), 409, "source_in_use")


@pytest.fixture(scope="module")
def busy(tmp_path_factory, partner):
    with serve(tmp_path_factory.mktemp("busy"), api_key="") as service:
        key = taurho(service.folder, "key", api_key="").stdout.strip()
        service.headers["Authorization"] = f"Bearer {key}"
        fill(service, partner)
        yield service


def test_a_running_store_is_restored_whole(busy, tmp_path):
    lent = ok(busy.post("/keys", json={"name": "lent"}), 201)["key"]
    busy.register_callable("held", "held")
    jobs = [ok(busy.submit("later", "held", ROWS), 202) for _ in range(3)]
    busy.held_child()
    file, made = tmp_path / "a backup.zip", []
    with ThreadPoolExecutor(1) as pool:
        backup = pool.submit(taurho, busy.folder, "backup", file)
        while not backup.done():
            made.append(busy.fit("churn", "partner", ROWS)["model"])
            busy.delete(f"/models/{made[-1]}")
    assert (backup.result().returncode, backup.result().stderr) == (0, "")
    assert file.stat().st_mode & 0o077 == 0
    assert taurho(tmp_path, "restore", file).stdout == "Restored.\n"
    for folder in tmp_path, busy.folder:
        (folder / "go").touch()
    with serve(tmp_path, api_key="") as restored:
        restored.headers = busy.headers
        assert [restored.wait(job)["model"] for job in jobs] == ["later:1", "later:2", "later:3"]
        assert state(restored) == state(busy)
        ok(restored.ask_with(lent, "lab", ROWS))
        assert_goes_on(restored)


def test_a_model_deleted_during_a_backup_is_left_out_whole(busy, partner, tmp_path, monkeypatch):
    busy.register("brief", partner)
    store = Store(busy.settings)
    read = store.blobs.read

    def delete_then_read(blob, owner):
        if owner == "brief:1":
            catalogue.delete(store, Reference("brief"))
        return read(blob, owner)

    monkeypatch.setattr(store.blobs, "read", delete_then_read)
    assert back_up(store, busy.settings, tmp_path / "b.zip") == []
    with pytest.raises(Problem, match="exists"):
        back_up(store, busy.settings, tmp_path / "b.zip")
    store.engine.dispose()
    assert taurho(tmp_path, "restore", "b.zip").returncode == 0


def test_damage_is_reported_and_nothing_is_overwritten(busy, partner, tmp_path):
    before = busy.blobs()
    busy.register("hurt", partner)
    busy.files.put((busy.blobs() - before).pop(), b"?")
    file = tmp_path / "b.zip"
    result = taurho(busy.folder, "backup", file)
    assert (result.returncode, "of hurt:1 is damaged" in result.stderr) == (1, True)
    assert zipfile.ZipFile(file).testzip() is None
    assert "nothing is overwritten" in taurho(busy.folder, "restore", file).stderr
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    (tmp_path / "flipped.zip").write_bytes(content)
    assert "is damaged, or is not from" in taurho(tmp_path, "restore", "flipped.zip").stderr
    assert "files of hurt:1 were damaged" in taurho(tmp_path, "restore", file).stderr


@pytest.mark.servers
def test_the_documented_steps_with_postgresqls_own_tools(tmp_path, postgresql, partner):
    saving, restoring = re.findall(r"```sh\n(pg_.*?)```", DOCS.read_text(), re.DOTALL)

    def run(steps, place):
        env = {f"TAURHO_{name.upper()}": str(value) for name, value in place.items()}
        env["PATH"] = f"{Path(program('initdb')).parent}:/usr/bin:/bin"
        subprocess.run(["sh", "-ec", steps], env=env, cwd=tmp_path, check=True)

    old, new = (
        {"database_url": postgresql.new_database(), "blob_url": "", "store": tmp_path / name}
        for name in ("old", "new")
    )
    with serve(tmp_path, **old) as service:
        fill(service, partner)
        expected = state(service)
        service.register_callable("held", "held")
        job = ok(service.submit("later", "held", ROWS), 202)
    run(saving, old)
    run(restoring, new)
    (tmp_path / "go").touch()
    with serve(tmp_path, **new) as service:
        assert state(service) == expected
        assert service.wait(job)["model"] == "later:1"
        assert_goes_on(service)


def test_a_damaged_database_is_reported_in_a_line(tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "store/taurho.db").write_bytes(b"?" * 4096)
    done = taurho(tmp_path, "backup", "store.zip", database_url="", blob_url="")
    assert (done.returncode, done.stderr) == (1, "The database is damaged. Restore a backup.\n")
