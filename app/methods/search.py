"""Cross-validation over learners, τ and ρ, as Minami et al. (2021) choose them."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass

import numpy as np

from app.errors import Invalid
from app.methods.arrays import Indices, Matrix, Vector
from app.methods.blend import blend, transformed_target
from app.methods.learner import Fitted, Learner
from app.methods.scaling import SourceScale, Standardiser

# Errors this close, beside the best or beside the target's variance, count as equal.
TIE = 1e-12


@dataclass(frozen=True)
class Sample:
    """Labelled rows, with the source's prediction for each."""

    x: Matrix
    y: Vector
    source: Vector

    def take(self, rows: Indices) -> "Sample":
        return Sample(self.x[rows], self.y[rows], self.source[rows])


@dataclass(frozen=True)
class Grid:
    learners: Sequence[Learner]
    taus: Sequence[float]
    rhos: Sequence[float]


@dataclass(frozen=True)
class Regressor:
    """The paper's f: a fitted learner between its scalings, so it works in the user's units."""

    features: Standardiser
    fitted: Fitted
    target: Standardiser

    def predict(self, x: Matrix) -> Vector:
        return self.target.undo(self.fitted.predict(self.features.apply(x)))


@dataclass(frozen=True)
class Transfer:
    """The winning cell, refitted on all rows, and the out-of-fold errors that chose it."""

    learner: Learner
    tau: float
    rho: float
    regressor: Regressor
    source_scale: SourceScale
    residuals: Vector
    landscape: Matrix
    """RMSE by (learner, τ, ρ)."""
    source_only: float
    target_only: float


def rmse(residuals: Vector) -> float:
    return float(np.sqrt(np.mean(residuals**2)))


def assign_folds(rows: int, folds: int, seed: int) -> Indices:
    """Each row's fold, at random and as evenly as can be."""
    return np.random.default_rng(seed).permutation(rows) % folds


def search(
    sample: Sample,
    grid: Grid,
    folds: Indices,
    *,
    rescale: bool,
    seed: int,
    progress: Callable[[float], None] = lambda share: None,
) -> Transfer:
    """Find the cell of least held-out error. `rescale` fits the source to the target's units."""

    def source_scale(rows: Sample) -> SourceScale:
        return SourceScale.fit(rows.source, rows.y) if rescale else SourceScale()

    def fit(learner: Learner, rows: Sample, taus: Sequence[float]) -> Iterator[Regressor]:
        features, target = Standardiser.fit(rows.x), Standardiser.fit(rows.y, constant_spread=1)
        source = source_scale(rows).apply(rows.source)
        targets = np.array([target.apply(transformed_target(rows.y, source, tau)) for tau in taus])
        for fitted in learner.fit(features.apply(rows.x), targets, seed):
            yield Regressor(features, fitted, target)

    # τ = 0 gives the error without transfer, so it is fitted even where it may not win.
    taus = list(grid.taus) if 0 in grid.taus else [*grid.taus, 0.0]
    splits = [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]
    learnt = np.empty((len(grid.learners), len(taus), len(sample.y)))
    source = np.empty_like(sample.y)
    for train, test in splits:
        source[test] = source_scale(sample.take(train)).apply(sample.source[test])

    def hold_out(position: int, train: Indices, test: Indices) -> None:
        regressors = fit(grid.learners[position], sample.take(train), taus)
        learnt[position][:, test] = [regressor.predict(sample.x[test]) for regressor in regressors]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        tasks = [pool.submit(hold_out, i, *split) for split in splits for i in range(len(learnt))]
        for done, task in enumerate(as_completed(tasks), 1):
            task.result()
            progress(done / (len(tasks) + 1))

    # ρ needs no refit: it only mixes held-out predictions.
    searched = learnt[:, : len(grid.taus)]
    mse = np.stack([((sample.y - blend(searched, source, r)) ** 2).mean(-1) for r in grid.rhos], -1)
    if not np.isfinite(mse).all():
        raise Invalid(
            "overflow", "The errors overflow: a column mixes values of vastly different sizes."
        )
    i, t, r = _simplest_best(mse, grid, float(sample.y.var()))
    learner, tau, rho = grid.learners[i], grid.taus[t], grid.rhos[r]
    return Transfer(
        learner=learner,
        tau=tau,
        rho=rho,
        regressor=next(fit(learner, sample, [tau])),
        source_scale=source_scale(sample),
        residuals=sample.y - blend(learnt[i, t], source, rho),
        landscape=np.sqrt(mse),
        source_only=rmse(sample.y - source),
        target_only=min(rmse(sample.y - alone) for alone in learnt[:, taus.index(0)]),
    )


def _simplest_best(mse: Matrix, grid: Grid, variance: float) -> tuple[int, int, int]:
    """Among equal cells (all of ρ = 1 are), the one nearest τ = 0, with the earliest learner."""
    best = np.argwhere(mse <= mse.min() + TIE * max(mse.min(), TIE * variance))
    i, t, r = min(best, key=lambda cell: (abs(grid.taus[cell[1]]), cell[0], grid.rhos[cell[2]]))
    return int(i), int(t), int(r)
