import asyncio
import weakref

import numpy as np
import pytest

from app.compile.graph import Graph
from app.errors import NotFound
from app.models import catalogue
from app.models.cache import ModelCache
from app.models.manifest import GraphManifest
from app.models.references import Reference
from app.models.served import ServedModels
from app.storage.changes import Changes, changing
from app.storage.migrate import open_store
from app.tables.columns import number_columns
from tests.service import store_settings


def publish(store, shift):
    graph = Graph(features=1)
    content = graph.finish(graph.op("Add", "features", shift))
    with store.blobs.staged({"graph": content}) as blobs, changing(store) as connection:
        catalogue.publish(connection, "m", GraphManifest(columns=number_columns("x"), blobs=blobs))


@pytest.fixture
def racing(tmp_path, monkeypatch):
    """A cache over versions 1 and 2, where 2 is deleted just before its blob is read."""
    settings = store_settings(tmp_path)
    store = open_store(settings)
    for version in 1, 2:
        publish(store, version)

    def delete_then_read(*blob):
        monkeypatch.undo()
        catalogue.delete(store, Reference("m", 2))
        return store.blobs.read(*blob)

    monkeypatch.setattr(store.blobs, "read", delete_then_read)
    yield ServedModels(Changes(store), ModelCache(store, settings))
    store.engine.dispose()


def test_a_version_deleted_while_it_loads_is_unknown(racing):
    with pytest.raises(NotFound):
        asyncio.run(racing.get(Reference("m", 2)))


def test_a_name_then_means_the_version_before(racing):
    assert asyncio.run(racing.get(Reference("m"))).model.run(np.zeros((1, 1))) == [1]


@pytest.fixture
def counted(tmp_path, monkeypatch):
    """Room for three of ten small models, and the list of those that were loaded."""
    settings, loads, read = (
        store_settings(tmp_path, cache_mb=4),
        [],
        catalogue.find,
    )
    store = open_store(settings)
    for _ in range(10):
        publish(store, 0)
    monkeypatch.setattr(
        catalogue, "find", lambda store, one: loads.append(one.version) or read(store, one)
    )
    yield ServedModels(Changes(store), ModelCache(store, settings)), loads
    store.engine.dispose()


def test_a_model_is_loaded_once_however_many_ask(counted):
    async def ask():
        return await asyncio.gather(*(models.get(Reference("m")) for _ in range(200)))

    models, loads = counted
    assert len({id(loaded) for loaded in asyncio.run(ask())}) == 1
    assert loads == [10]


def test_the_least_recently_used_model_makes_room(counted):
    async def ask(*versions):
        for version in versions:
            await models.get(Reference("m", version))

    models, loads = counted
    asyncio.run(ask(1, 2, 3, 1, 4, 1, 3, 2))
    assert loads == [1, 2, 3, 4, 2]


def test_a_model_that_made_room_is_freed_at_once(counted):
    models, _ = counted
    first = weakref.ref(models.cache.get(Reference("m", 1)).model)
    for version in 2, 3, 4:
        models.cache.get(Reference("m", version))
    assert first() is None


def test_a_deleted_model_leaves_memory_at_the_next_round(counted):
    models, _ = counted
    kept, deleted = (weakref.ref(models.cache.get(Reference("m", n)).model) for n in (1, 2))
    catalogue.delete(models.cache._store, Reference("m", 2))
    asyncio.run(models.survey())
    assert (kept() is None, deleted() is None) == (False, True)
