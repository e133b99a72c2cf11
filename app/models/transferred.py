"""Models that blend a learner with their sources."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from app.methods.arrays import Matrix, Vector
from app.methods.blend import blend
from app.models.graph import GraphModel
from app.models.manifest import TransferredManifest
from app.models.protocol import Model
from app.storage.blobs import Blobs, unpack_arrays
from app.tables.columns import locate


class Parts(NamedTuple):
    predictions: Vector
    learner: Vector
    source: Vector


class TransferredModel:
    def __init__(
        self, manifest: TransferredManifest, blobs: Blobs, sources: Sequence[Model]
    ) -> None:
        self.rho = manifest.rho
        self.residuals: Vector = unpack_arrays(blobs.read(manifest.blobs["arrays"]))["residuals"]
        self._learner = GraphModel(blobs.read(manifest.blobs["graph"]))
        self._features = np.array(locate(manifest.features, manifest.names))
        self._sources = [
            (source, np.array(locate(use.columns, manifest.names)))
            for source, use in zip(sources, manifest.sources, strict=True)
        ]
        self._weights = np.array([use.weight for use in manifest.sources])
        self._intercept = manifest.source_intercept

    async def explain(self, rows: Matrix) -> Parts:
        sources = np.column_stack([await model.predict(rows[:, at]) for model, at in self._sources])
        learner = await self._learner.predict(rows[:, self._features], sources=sources)
        with np.errstate(all="ignore"):  # Callers refuse what is not finite, and name the row.
            source = sources @ self._weights + self._intercept
            return Parts(blend(learner, source, self.rho), learner, source)

    async def predict(self, rows: Matrix) -> Vector:
        return (await self.explain(rows)).predictions
