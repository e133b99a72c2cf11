"""Models that blend a learner with their sources."""

import asyncio
from collections.abc import Sequence
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.methods import intervals
from app.methods.arrays import LARGEST, Matrix, Vector
from app.methods.blend import blend
from app.methods.encoding import typical_rows
from app.methods.uncertainty import Uncertainty
from app.models.drift import Watch
from app.models.graph import GraphModel
from app.models.manifest import TransferredManifest, source_columns
from app.models.protocol import Loaded
from app.models.training import Training
from app.tables.columns import Projection

# A Gaussian process holds thousands of numbers for each row of a batch.
BATCH_ROWS = 128
# In a table of many columns, most ordinary rows are a little past the range of some column.
RANGE_MARGIN = 0.1
FILLINGS = 8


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
        self,
        manifest: TransferredManifest,
        graph: bytes,
        training: Training,
        sources: Sequence[Loaded],
        watch: Watch | None,
    ) -> None:
        self.rho, self.training, self._watch = manifest.rho, training, watch
        self.groups = int(training.groups.max()) + 1
        self._learner = GraphModel(graph, BATCH_ROWS)
        self._sources = [
            (one.model, Projection(manifest.columns, source_columns(one.manifest, use.columns)))
            for one, use in zip(sources, manifest.sources, strict=True)
        ]
        self._weights = np.array([use.weight for use in manifest.sources])
        self._intercept = manifest.source_intercept
        low, high = np.fmin.reduce(training.rows), np.fmax.reduce(training.rows)
        self._range = low - RANGE_MARGIN * (high - low), high + RANGE_MARGIN * (high - low)
        self._categories = [at for at, c in enumerate(manifest.columns) if c.type == "category"]

    async def explain(self, rows: Matrix) -> Parts:
        if self._watch:
            await self._watch.require_unchanged()
        sources = np.column_stack([await model.predict(its(rows)) for model, its in self._sources])
        given = Inputs(self.training.encoding.apply(rows), sources)
        guarded = Inputs(*self.training.guard.apply(*given)) if self.training.guard else given
        learner = await self._learner.predict(guarded.features, sources=guarded.sources)
        with np.errstate(all="ignore"):  # Callers refuse what is not finite, and name the row.
            source = guarded.sources @ self._weights + self._intercept
            return Parts(blend(learner, source, self.rho), learner, source, given, guarded)

    async def predict(self, rows: Matrix) -> Vector:
        return (await self.explain(rows)).predictions

    def outside(self, rows: Matrix) -> NDArray[np.bool_]:
        """For each cell, whether it lies past the labelled rows' range or categories."""
        beyond: NDArray[np.bool_] = (rows < self._range[0]) | (rows > self._range[1])
        for at in self._categories:
            beyond[:, at] = ~np.isin(rows[:, at], self.training.rows[:, at]) & ~np.isnan(
                rows[:, at]
            )
        return beyond

    @cached_property
    def uncertainty(self) -> Uncertainty:
        kept = self.training
        return Uncertainty(kept.encoding.apply(kept.rows), kept.sources, kept.folds, kept.kernel)

    @cached_property
    def scores(self) -> Vector:
        """The held-out residuals, each over the spread that was expected of it."""
        return self.training.residuals / self.uncertainty.held_out_spread

    async def half_widths(self, rows: Matrix, parts: Parts, level: float) -> Vector:
        deviations = -NormalDist().inv_cdf((1 - level) / 2)
        seen, unseen = await asyncio.to_thread(self._doubts, parts, level)
        others = np.hypot(unseen, await self._doubt_of_missing(rows, parts.predictions))
        widths: Vector = np.hypot(seen, deviations * others)
        return widths

    def _doubts(self, parts: Parts, level: float) -> tuple[Vector, Vector]:
        z = self.uncertainty.inputs(*parts.guarded)
        seen = self.uncertainty.spread(z) * intervals.bound(self.scores, level, self.groups)
        return seen, self.training.target.std() * self.uncertainty.unseen(*parts.given, z)

    @cached_property
    def _fillings(self) -> Matrix:
        return typical_rows(self.training.rows, FILLINGS)

    async def _doubt_of_missing(self, rows: Matrix, predictions: Vector) -> Vector:
        """How far a prediction would move if its row's missing cells had typical values."""
        missing, squares = np.isnan(rows), np.zeros(len(rows))
        if len(some := np.flatnonzero(missing.any(axis=1))):
            for filling in self._fillings:
                filled = await self.predict(np.where(missing[some], filling, rows[some]))
                moves = filled - predictions[some]
                squares[some] += np.where(np.abs(moves) <= LARGEST, moves, 0) ** 2
        return np.sqrt(squares / FILLINGS)
