import asyncio

import numpy as np
import pytest

from app.compile.graph import Graph
from app.errors import NotFound
from app.models import catalogue
from app.models.cache import ModelCache
from app.models.manifest import GraphManifest
from app.models.references import Reference
from app.settings import Settings
from app.storage.migrate import open_store
from app.tables.columns import number_columns


@pytest.fixture
def racing(tmp_path, monkeypatch):
    """A cache over versions 1 and 2, where 2 is deleted just before its blob is read."""
    settings = Settings(store=tmp_path, database_url=None)
    store = open_store(settings)
    for version in 1, 2:
        graph = Graph(features=1)
        content = graph.finish(graph.op("Add", "features", version))
        with store.blobs.staged({"graph": content}) as blobs, store.engine.begin() as connection:
            catalogue.publish(
                connection, "m", GraphManifest(columns=number_columns("x"), blobs=blobs)
            )

    def delete_then_read(blob):
        monkeypatch.undo()
        catalogue.delete(store, Reference("m", 2))
        return store.blobs.read(blob)

    monkeypatch.setattr(store.blobs, "read", delete_then_read)
    yield ModelCache(store, settings)
    store.engine.dispose()


def test_a_version_deleted_while_it_loads_is_unknown(racing):
    with pytest.raises(NotFound):
        racing.get(Reference("m", 2))


def test_a_name_then_means_the_version_before(racing):
    assert asyncio.run(racing.get(Reference("m")).model.predict(np.zeros((1, 1)))) == [1]
