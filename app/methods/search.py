"""Cross-validation over learners, τ and ρ, as Minami et al. (2021) choose them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from app.errors import Invalid
from app.methods.arrays import Indices, Matrix, Vector
from app.methods.blend import blend, transformed_target
from app.methods.folds import splits
from app.methods.learner import Fitted, Learner
from app.methods.sample import Sample
from app.methods.scaling import Standardiser
from app.methods.source_scale import SourceScale
from app.methods.tasks import Task

# Errors this close, beside the best or beside the target's variance, count as equal.
TIE = 1e-12


@dataclass(frozen=True)
class Grid:
    learners: Sequence[Learner]
    taus: Sequence[Sequence[float]]
    """For each learner."""
    rhos: Sequence[float]


class Cell(NamedTuple):
    learner: int
    """Its place in the grid."""
    tau: float
    rho: float


@dataclass(frozen=True)
class Regressor:
    """The paper's f: a fitted learner between its scalings, so it works in the user's units."""

    features: Standardiser
    fitted: Fitted
    target: Standardiser

    def predict(self, x: Matrix) -> Vector:
        return self.target.undo(self.fitted.predict(self.features.apply(x)))


class Search:
    """The held-out predictions of every cell, once its `tasks` have been run."""

    def __init__(self, sample: Sample, grid: Grid, *, rescale: bool, seed: int) -> None:
        self.sample, self.grid, self._seed = sample, grid, seed
        self.scale = SourceScale.fit(sample.sources, sample.y, rescale=rescale)
        self.source = np.empty_like(sample.y)
        """Held out, in the target's units."""
        # τ = 0 gives the error without transfer, so it is fitted even where it may not win.
        self._learnt = [{tau: np.empty_like(sample.y) for tau in [*taus, 0]} for taus in grid.taus]
        self.tasks: list[Task] = []
        for train, test in splits(sample.folds):
            sources = sample.sources_without(test)
            scale = SourceScale.fit(sources[train], sample.y[train], rescale=rescale)
            self.source[test] = scale.apply(sources[test])
            for learner in range(len(grid.learners)):
                self.tasks.append([partial(self._hold_out, learner, train, test, scale)])

    def _fit(
        self, learner: int, rows: Indices, source: Vector, taus: Sequence[float]
    ) -> Iterator[Regressor]:
        x, y = self.sample.x[rows], self.sample.y[rows]
        features, target = Standardiser.fit(x), Standardiser.fit(y, constant_spread=1)
        targets = np.array([target.apply(transformed_target(y, source[rows], tau)) for tau in taus])
        for fitted in self.grid.learners[learner].fit(features.apply(x), targets, self._seed):
            yield Regressor(features, fitted, target)

    def _hold_out(self, learner: int, train: Indices, test: Indices, scale: SourceScale) -> None:
        learnt = self._learnt[learner]
        source = scale.apply(self.sample.sources_without(test))
        regressors = self._fit(learner, train, source, list(learnt))
        for predictions, regressor in zip(learnt.values(), regressors, strict=True):
            predictions[test] = regressor.predict(self.sample.x[test])

    def refit(self, cell: Cell) -> Regressor:
        source = self.scale.apply(self.sample.sources)
        return next(self._fit(cell.learner, np.arange(len(source)), source, [cell.tau]))

    def held_out(self, cell: Cell) -> Vector:
        return blend(self._learnt[cell.learner][cell.tau], self.source, cell.rho)

    def errors(self, learner: int, rows: Indices | slice = slice(None)) -> Matrix:
        """The mean squared error by τ and ρ. ρ needs no refit: it only mixes predictions."""
        learnt = np.array([self._learnt[learner][tau][rows] for tau in self.grid.taus[learner]])
        y, source = self.sample.y[rows], self.source[rows]
        mse = np.stack([((y - blend(learnt, source, r)) ** 2).mean(-1) for r in self.grid.rhos], -1)
        if not np.isfinite(mse).all():
            raise Invalid(
                "overflow", "The errors overflow: a column mixes values of vastly different sizes."
            )
        return mse

    def best(self, learner: int | None = None, rows: Indices | slice = slice(None)) -> Cell:
        """Of one learner or of all. Among equals (all of ρ = 1 are), the one nearest τ = 0."""
        learners = range(len(self.grid.learners)) if learner is None else [learner]
        errors = {each: self.errors(each, rows) for each in learners}
        least = min(mse.min() for mse in errors.values())
        tied = least + TIE * max(least, TIE * self.sample.y.var())
        cells = (
            Cell(each, self.grid.taus[each][t], self.grid.rhos[r])
            for each, mse in errors.items()
            for t, r in np.argwhere(mse <= tied)
        )
        return min(cells, key=lambda cell: (abs(cell.tau), cell.learner, cell.rho))
