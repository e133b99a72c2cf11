"""Loading stored models, and keeping those most recently used."""

import threading
from dataclasses import dataclass

from cachetools import LRUCache, cached

from app.errors import Problem
from app.models import catalogue
from app.models.function import FunctionModel
from app.models.graph import GraphModel
from app.models.manifest import CallableManifest, GraphManifest, Manifest, TransferredManifest
from app.models.protocol import Model
from app.models.references import Reference
from app.models.transferred import TransferredModel
from app.settings import MB, Settings
from app.storage.store import Store


@dataclass(frozen=True)
class Loaded:
    reference: Reference
    manifest: Manifest
    model: Model


class ModelCache:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        bound = settings.cache_mb * MB

        def size(loaded: Loaded) -> int:
            # A session takes several times its graph's bytes. A model past the bound is kept alone.
            return min(bound, MB + 8 * sum(blob.size for blob in loaded.manifest.blobs.values()))

        # The condition makes concurrent requests wait for one load.
        keep = cached(LRUCache(bound, size), condition=threading.Condition())
        self._version = keep(self._load)

    def get(self, reference: Reference) -> Loaded:
        """Blocks. The database is always asked, since any process may add or delete a version."""
        exact = catalogue.resolve(self._store, reference)
        try:
            return self._version(exact)
        except Problem:
            if catalogue.resolve(self._store, reference) == exact:
                raise
        return self.get(reference)  # That version was deleted while it loaded.

    def _load(self, reference: Reference) -> Loaded:
        manifest = catalogue.find(self._store, reference).manifest
        return Loaded(reference, manifest, self._open(manifest))

    def _open(self, manifest: Manifest) -> Model:
        match manifest:
            case GraphManifest():
                return GraphModel(self._store.blobs.read(manifest.blobs["graph"]))
            case CallableManifest():
                return FunctionModel(manifest.callable, self._settings)
            case TransferredManifest():
                references = map(Reference.parse, manifest.source_references)
                sources = [self._version(reference).model for reference in references]
                return TransferredModel(manifest, self._store.blobs, sources)
