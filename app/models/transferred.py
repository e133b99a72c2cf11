"""Models that blend a learner with their sources."""

from collections.abc import Awaitable, Callable, Sequence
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
from app.models.gathering import Gatherer
from app.models.graph import GraphModel
from app.models.manifest import OneGraph, TransferredManifest
from app.models.protocol import Loaded, Model
from app.models.training import Training
from app.threads import by_size, on_all_cores

# A Gaussian process holds thousands of numbers for each row of a batch.
BATCH_ROWS = 128
# In a table of many columns, most ordinary rows are a little past the range of some column.
RANGE_MARGIN = 0.1
FILLINGS = 8
SPREAD_ROWS = 1000


class Inputs(NamedTuple):
    features: Matrix
    sources: Matrix


class Parts(NamedTuple):
    predictions: Vector
    learner: Vector
    source: Vector
    given: Inputs
    guarded: Inputs
    outside: NDArray[np.bool_]
    """For each column, whether it lies past the labelled rows' range or categories; then for each
    source, whether the guard held it back."""

    def cut(self, rows: slice) -> "Parts":
        predictions, learner, source, (x, sources), (held, believed), outside = self
        inputs = Inputs(x[rows], sources[rows]), Inputs(held[rows], believed[rows])
        return Parts(predictions[rows], learner[rows], source[rows], *inputs, outside[rows])


def _ungathered(model: Model) -> Callable[[Matrix], Awaitable[Vector]]:
    return model.compute if isinstance(model, GraphModel) else model.predict


class TransferredModel:
    def __init__(
        self,
        manifest: TransferredManifest,
        graph: bytes,
        training: Training,
        sources: Sequence[Loaded],
        watch: Watch | None,
    ) -> None:
        self.rho, self.training, self.watch = manifest.rho, training, watch
        self.groups = int(training.groups.max()) + 1
        self._learner = GraphModel(graph, BATCH_ROWS)
        self._sources = [
            (
                _ungathered(one.model),
                use.projection(manifest.columns, one.manifest.columns),
            )
            for one, use in zip(sources, manifest.sources, strict=True)
        ]
        self._weights = np.array([use.weight for use in manifest.sources])
        self._intercept = manifest.source_intercept
        low, high = np.fmin.reduce(training.rows), np.fmax.reduce(training.rows)
        self._range = low - RANGE_MARGIN * (high - low), high + RANGE_MARGIN * (high - low)
        self._categories = [at for at, c in enumerate(manifest.columns) if c.type == "category"]
        # A row's fault in a callable, an endpoint or a foreign graph would fail the others too.
        is_ours = all(isinstance(m := s.manifest, OneGraph) and not m.foreign for s in sources)
        self._gather = Gatherer(Parts.cut) if is_ours else None

    async def explain(self, rows: Matrix) -> Parts:
        return await (self._gather(self._explain, rows) if self._gather else self._explain(rows))

    async def _explain(self, rows: Matrix) -> Parts:
        if self.watch:
            await self.watch.require_unchanged()
        sources = np.empty((len(rows), len(self._sources)))
        for at, (predict, its) in enumerate(self._sources):
            sources[:, at] = await predict(await by_size(rows.size, its, rows))
        given, guarded, outside = await by_size(rows.size, self._inputs, rows, sources)
        learner = await self._learner.compute(guarded.features, sources=guarded.sources)
        return Parts(*self._blended(learner, guarded.sources), given, guarded, outside)

    @np.errstate(all="ignore")  # Callers refuse what is not finite, and name the row.
    def _blended(self, learner: Vector, sources: Matrix) -> tuple[Vector, Vector, Vector]:
        source = sources.dot(self._weights) + self._intercept
        return blend(learner, source, self.rho), learner, source

    def _inputs(self, rows: Matrix, sources: Matrix) -> tuple[Inputs, Inputs, NDArray[np.bool_]]:
        given, guard = Inputs(self.training.encoding.apply(rows), sources), self.training.guard
        guarded = Inputs(*guard.apply(*given)) if guard else given
        beyond = (rows < self._range[0]) | (rows > self._range[1])
        for at in self._categories:
            beyond[:, at] = ~np.isin(rows[:, at], self.training.rows[:, at]) & ~np.isnan(
                rows[:, at]
            )
        return given, guarded, np.concatenate((beyond, sources != guarded.sources), axis=1)

    async def predict(self, rows: Matrix) -> Vector:
        return (await self.explain(rows)).predictions

    @cached_property
    def uncertainty(self) -> Uncertainty:
        kept = self.training
        return Uncertainty(kept.encoding.apply(kept.rows), kept.sources, kept.folds, kept.kernel)

    @cached_property
    def scaled_residuals(self) -> Vector:
        """The held-out residuals, each over the spread that was expected of it."""
        return self.training.residuals / self.uncertainty.held_out_spread

    def bound(self, level: float) -> float:
        """In units of a row's spread."""
        return intervals.bound(self.scaled_residuals, level, self.groups)

    def has_samples_for(self, level: float) -> bool:
        """Whether an interval can be given unasked. One that is asked for needs only the rows."""
        return self.groups >= intervals.rows_needed(level)

    async def half_widths(self, rows: Matrix, parts: Parts, level: float) -> Vector:
        deviations, widths = -NormalDist().inv_cdf((1 - level) / 2), np.empty(len(rows))
        missing = await self._doubt_of_missing(rows, parts.predictions)

        def fill(run: slice) -> None:
            uncertainty, (x, sources) = self.uncertainty, parts.given
            z = uncertainty.inputs(*(values[run] for values in parts.guarded))
            seen = uncertainty.spread(z) * self.bound(level)
            unseen = self.training.target.std() * uncertainty.unseen(x[run], sources[run], z)
            widths[run] = np.hypot(seen, deviations * np.hypot(unseen, missing[run]))

        await on_all_cores(fill, len(rows), SPREAD_ROWS)
        return widths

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
