"""Models that blend a learner with their sources."""

from collections.abc import Sequence
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.methods import intervals
from app.methods.arrays import Matrix, Vector
from app.methods.blend import blend
from app.methods.uncertainty import Uncertainty
from app.models.graph import GraphModel
from app.models.manifest import TransferredManifest
from app.models.protocol import Model
from app.models.training import Training
from app.storage.blobs import Blobs
from app.tables.columns import locate

# A Gaussian process holds thousands of numbers for each row of a batch.
BATCH_ROWS = 128
# In a table of many columns, most ordinary rows are a little past the range of some column.
RANGE_MARGIN = 0.1


class Inputs(NamedTuple):
    features: Matrix
    sources: Matrix


class Parts(NamedTuple):
    predictions: Vector
    learner: Vector
    source: Vector
    given: Inputs
    guarded: Inputs


class TransferredModel:
    def __init__(
        self, manifest: TransferredManifest, blobs: Blobs, sources: Sequence[Model]
    ) -> None:
        self.rho = manifest.rho
        self.training = Training.unpack(blobs.read(manifest.blobs["arrays"]))
        self.groups = int(self.training.groups.max()) + 1
        self._learner = GraphModel(blobs.read(manifest.blobs["graph"]), BATCH_ROWS)
        self._features = np.array(locate(manifest.features, manifest.names))
        self._sources = [
            (source, np.array(locate(use.columns, manifest.names)))
            for source, use in zip(sources, manifest.sources, strict=True)
        ]
        self._weights = np.array([use.weight for use in manifest.sources])
        self._intercept = manifest.source_intercept
        low, high = self.training.rows.min(axis=0), self.training.rows.max(axis=0)
        self._range = low - RANGE_MARGIN * (high - low), high + RANGE_MARGIN * (high - low)

    async def explain(self, rows: Matrix) -> Parts:
        sources = np.column_stack([await model.predict(rows[:, at]) for model, at in self._sources])
        given = Inputs(rows[:, self._features], sources)
        guarded = Inputs(*self.training.guard.apply(*given)) if self.training.guard else given
        learner = await self._learner.predict(guarded.features, sources=guarded.sources)
        with np.errstate(all="ignore"):  # Callers refuse what is not finite, and name the row.
            source = guarded.sources @ self._weights + self._intercept
            return Parts(blend(learner, source, self.rho), learner, source, given, guarded)

    async def predict(self, rows: Matrix) -> Vector:
        return (await self.explain(rows)).predictions

    def outside(self, rows: Matrix) -> NDArray[np.bool_]:
        """For each cell, whether it lies past the labelled rows' range."""
        beyond: NDArray[np.bool_] = (rows < self._range[0]) | (rows > self._range[1])
        return beyond

    @cached_property
    def uncertainty(self) -> Uncertainty:
        kept = self.training
        return Uncertainty(kept.rows[:, self._features], kept.sources, kept.folds, kept.kernel)

    @cached_property
    def scores(self) -> Vector:
        """The held-out residuals, each over the spread that was expected of it."""
        return self.training.residuals / self.uncertainty.held_out_spread

    def half_widths(self, parts: Parts, level: float) -> Vector:
        z = self.uncertainty.inputs(*parts.guarded)
        seen = self.uncertainty.spread(z) * intervals.bound(self.scores, level, self.groups)
        deviations = -NormalDist().inv_cdf((1 - level) / 2) * self.training.target.std()
        widths: Vector = np.hypot(seen, deviations * self.uncertainty.unseen(*parts.given, z))
        return widths
