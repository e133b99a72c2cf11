"""Loading stored models, and keeping those most recently used."""

import threading
from collections import OrderedDict
from dataclasses import replace
from weakref import WeakValueDictionary

from app.models import catalogue
from app.models.catalogue import Entry
from app.models.drift import Watch
from app.models.function import FunctionModel
from app.models.graph import open_source
from app.models.manifest import (
    ADAPTED,
    CallableManifest,
    GraphManifest,
    Manifest,
    OneGraph,
    RemoteManifest,
    TransferredManifest,
)
from app.models.protocol import Loaded, Model
from app.models.references import Reference
from app.models.remote.endpoint import Address, Endpoint
from app.models.remote.model import RemoteModel
from app.models.training import Training
from app.models.transferred import TransferredModel
from app.settings import MB, Settings
from app.storage.blobs import Blob
from app.storage.store import Store

# A session takes several times its graph's bytes.
COPIES, OVERHEAD = 8, MB
# Predicting does without these blobs.
UNSERVED = "summary", "components", "unlabelled"


class ModelCache:
    """A model is always more recent than those built on it, so none is held without its count."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        # These are small, and outlive their models' place in the cache.
        self.watches: dict[Reference, Watch] = {}
        self._kept: OrderedDict[Reference, Loaded] = OrderedDict()
        self._turns: WeakValueDictionary[Reference, threading.Lock] = WeakValueDictionary()
        self._lock = threading.Lock()

    def peek(self, exact: Reference) -> Loaded | None:
        with self._lock:
            if loaded := self._kept.get(exact):
                self._touch(loaded)
        return loaded

    def get(self, exact: Reference) -> Loaded:
        """Blocks. Callers that ask together wait for one load."""
        with self._lock:
            turn = self._turns.setdefault(exact, threading.Lock())
        with turn:
            return self.peek(exact) or self._keep(self._load(exact))

    def watch(self, model: Reference) -> Watch:
        """Blocks. `model` is an exact version that has a remote source."""
        if model not in self.watches:
            self.get(model)
        return self.watches[model]

    def held(self) -> set[Reference]:
        with self._lock:
            return {*self._kept, *self.watches}

    def forget(self, deleted: set[Reference]) -> None:
        with self._lock:
            for exact in deleted:
                self._kept.pop(exact, None)
                self.watches.pop(exact, None)

    def _touch(self, loaded: Loaded) -> None:
        self._kept.setdefault(loaded.reference, loaded)
        self._kept.move_to_end(loaded.reference)
        for source in loaded.sources:
            self._touch(source)

    def _keep(self, loaded: Loaded) -> Loaded:
        """A model past the bound is kept alone, with its sources."""
        dropped = []  # They are freed outside the lock.
        with self._lock:
            self._touch(loaded)
            excess = sum(map(_size, self._kept.values())) - self._settings.cache_mb * MB
            while excess > 0 and next(iter(self._kept)) != loaded.reference:
                dropped.append(self._kept.popitem(last=False)[1])
                excess -= _size(dropped[-1])
        return loaded

    def _load(self, exact: Reference) -> Loaded:
        entry = catalogue.find(self._store, exact)
        sources = [self.get(Reference.parse(one)) for one in entry.manifest.called]
        if isinstance(manifest := entry.manifest, TransferredManifest) and manifest.summaries:
            columns = manifest.columns[: len(manifest.sources[0].columns)]
            inner = GraphManifest(columns=columns, blobs={"graph": manifest.blobs[ADAPTED]})
            sources = [Loaded(exact, inner, self._open(replace(entry, manifest=inner), []), [])]
        return Loaded(exact, manifest, self._open(entry, sources), sources)

    def _open(self, entry: Entry, sources: list[Loaded]) -> Model:
        manifest, settings = entry.manifest, self._settings
        blobs = {name: entry.read(self._store, name) for name in _served(manifest)}
        match manifest:
            case OneGraph():
                return open_source(blobs["graph"], manifest, settings)
            case CallableManifest():
                return FunctionModel(manifest.callable, settings)
            case RemoteManifest():
                address = Address.model_validate_json(blobs["address"])
                return RemoteModel(manifest, Endpoint(str(entry.reference), address, settings))
            case TransferredManifest():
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


def _served(manifest: Manifest) -> dict[str, Blob]:
    return {name: blob for name, blob in manifest.blobs.items() if name not in UNSERVED}


def _size(loaded: Loaded) -> int:
    return OVERHEAD + COPIES * sum(blob.size for blob in _served(loaded.manifest).values())
