import os
from functools import partial

import pytest

from app.errors import Conflict, Damaged, Unavailable
from app.storage.blobs import keep, let_go
from app.storage.folder import Folder
from app.storage.migrate import open_store
from tests.service import measurements, ok, problem, store_settings, taurho

ROWS = measurements()


def staged(store, *, kept, content=b"rows"):
    """Without `kept`, as a process that was killed before its commit leaves it."""
    with store.blobs.staged({"one": content}) as blobs, store.engine.begin() as connection:
        if kept:
            keep(connection, blobs.values())
    return blobs["one"]


def exists(store, blob):
    return store.blobs.files.get(blob.key) is not None


@pytest.mark.parametrize("size", [0, 12_000_000])
def test_a_blob_comes_back_as_it_was(store, size):
    content = os.urandom(size)
    assert store.blobs.read(staged(store, kept=True, content=content), "m") == content


def test_the_sweep_takes_what_was_left_and_nothing_else(store):
    kept, unfinished, deleted = (staged(store, kept=one) for one in (True, False, True))
    with store.engine.begin() as connection:
        let_go(connection, [deleted])
    store.blobs.sweep(600)
    assert [exists(store, blob) for blob in (kept, unfinished, deleted)] == [True, True, False]
    store.blobs.sweep(0)
    assert [exists(store, blob) for blob in (kept, unfinished)] == [True, False]


def test_no_row_can_point_to_a_blob_that_was_swept(store):
    blob = staged(store, kept=False)
    store.blobs.sweep(0)
    with pytest.raises(Unavailable), store.engine.begin() as connection:
        keep(connection, [blob])


@pytest.mark.parametrize("committed", [False, True])
def test_after_an_error_a_blob_stays_only_if_its_row_was_committed(store, committed):
    with pytest.raises(Conflict), store.blobs.staged({"one": b"rows"}) as blobs:  # noqa: PT012
        with store.engine.begin() as connection:
            keep(connection, blobs.values() if committed else [])
        raise Conflict("lost", "The reply to the commit")
    assert exists(store, blobs["one"]) == committed


def test_another_database_sweeps_none_of_these_blobs(store, tmp_path):
    blob = staged(store, kept=True)
    other = open_store(store_settings(tmp_path, database_url=f"sqlite:///{tmp_path}/other.db"))
    other.blobs.sweep(0)
    other.engine.dispose()
    assert exists(store, blob)


def test_a_missing_blob_is_named_with_its_owner(store):
    store.blobs.files.delete((blob := staged(store, kept=True)).key)
    with pytest.raises(Damaged, match=f"{blob.key} of lab:1 is missing"):
        store.blobs.read(blob, "lab:1")


def test_a_damaged_blob_fails_its_own_model_alone_until_it_is_put_back(service, partner, name):
    before = service.blobs()
    service.register(name, partner)
    (key,) = service.blobs() - before
    whole = service.blob(key)
    service.files.put(key, whole[:-1] + b"?")
    for reply in service.ask(name, ROWS), service.get(f"/models/{name}/export"):
        assert f"{key} of {name}:1 is damaged" in problem(reply, 500, "damaged_blob")
    assert ok(service.submit("never", name, ROWS, wait=60), 202)["error"]["code"] == "damaged_blob"
    ok(service.get(f"/models/{name}"))
    expected = service.predict("partner", ROWS)
    service.files.put(key, whole)
    assert service.predict(name, ROWS).tolist() == expected.tolist()


@pytest.mark.servers
def test_a_bucket_that_does_not_exist_stops_the_start(tmp_path):
    result = taurho(tmp_path, "keys", "list", blob_url="s3://absent")
    assert result.returncode == 1
    assert "Cannot write to s3://absent" in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_folder_that_is_away_is_an_outage_and_no_loss(tmp_path):
    folder = Folder(tmp_path / "blobs")
    for call in partial(folder.put, content=b"rows"), folder.get, folder.delete:
        with pytest.raises(Unavailable, match="folder of blobs"):
            call("key")
