"""Loading stored models, and keeping those most recently used."""

import threading

from cachetools import LRUCache, cached

from app.errors import Problem
from app.models import catalogue
from app.models.catalogue import Entry
from app.models.drift import Watch
from app.models.function import FunctionModel
from app.models.graph import GraphModel
from app.models.manifest import CallableManifest, GraphManifest, RemoteManifest, TransferredManifest
from app.models.protocol import Loaded, Model
from app.models.references import Reference
from app.models.remote.endpoint import Address, Endpoint
from app.models.remote.model import RemoteModel
from app.models.training import Training
from app.models.transferred import TransferredModel
from app.settings import MB, Settings
from app.storage.store import Store


class ModelCache:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        # These are small, and outlive their models' place in the cache.
        self.watches: dict[Reference, Watch] = {}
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

    def watch(self, model: Reference) -> Watch:
        """Blocks. `model` is an exact version that has a remote source."""
        if model not in self.watches:
            self._version(model)
        return self.watches[model]

    def _load(self, reference: Reference) -> Loaded:
        entry = catalogue.find(self._store, reference)
        return Loaded(reference, entry.manifest, self._open(entry))

    def _open(self, entry: Entry) -> Model:
        manifest, settings = entry.manifest, self._settings
        blobs = {name: self._store.blobs.read(blob) for name, blob in manifest.blobs.items()}
        match manifest:
            case GraphManifest():
                return GraphModel(blobs["graph"], manifest.batch_rows, manifest.foreign)
            case CallableManifest():
                return FunctionModel(manifest.callable, settings)
            case RemoteManifest():
                address = Address.model_validate_json(blobs["address"])
                return RemoteModel(manifest, Endpoint(str(entry.reference), address, settings))
            case TransferredManifest():
                sources = [self._version(Reference.parse(use.model)) for use in manifest.sources]
                training = Training.unpack(blobs["arrays"])
                watch = self._watch_over(entry, sources, training) if training.probes else None
                return TransferredModel(manifest, blobs["graph"], training, sources, watch)

    def _watch_over(self, entry: Entry, sources: list[Loaded], training: Training) -> Watch:
        remote = [
            (str(sources[at].reference), sources[at].model, probe)
            for at, probe in training.probes.items()
        ]
        fitted, period = entry.created_at.timestamp(), self._settings.remote_check_seconds
        watch = Watch(str(entry.reference), remote, fitted, period)
        return self.watches.setdefault(entry.reference, watch)
