"""Gaussian process regression, averaged over the posterior of its settings.

One chain visits the folds in turn, and sees only the other folds' rows while it is at each. So a
row's held-out prediction comes from settings that were not fitted to it, at no cost beyond the
chain that the served average needs anyway.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from app.methods import langevin
from app.methods.arrays import Indices, Matrix, Vector
from app.methods.folds import splits
from app.methods.kernel import Kernel, prior
from app.methods.sample import Sample
from app.methods.scaling import Standardiser, for_kernel
from app.methods.tasks import Task

BURN_IN, STEPS, THINNING = 40, 250, 5
# A step sees a sample of the rows, of a size between these, which is renewed every few steps.
BATCH_ROWS, BATCH_STEPS = (128, 256), 5
HELD_OUT_DRAWS, SERVED_DRAWS = 30, 24
# A process is conditioned on at most this many rows, since the cost is cubic.
MOST_ROWS = 3000
# Draws times rows² for one solve, and draws times rows for one served prediction.
SOLVE_BUDGET, SERVE_BUDGET = 250_000, 3000


@dataclass(frozen=True)
class Logarithm:
    """t = log((y − origin) / unit), for a skewed target. `unit` has the sign of the skew."""

    origin: float
    unit: float
    top: float
    """Predictions of t stop here, or their exponential could be anything."""

    @classmethod
    def fit(cls, y: Vector) -> Self:
        unit = float(np.copysign(y.std(), skewness(y)))
        origin = unit * float((y / unit).min() - 0.3)
        t = np.log((y - origin) / unit)
        return cls(origin, unit, float(t.max() + 0.25 * np.ptp(t)))

    def apply(self, y: Vector) -> Vector:
        return np.log((y - self.origin) / self.unit)

    def undo(self, t: Vector) -> Vector:
        return self.origin + self.unit * np.exp(np.minimum(t, self.top))


def skewness(y: Vector) -> float:
    return float(np.mean(Standardiser.fit(y).apply(y) ** 3))


@dataclass(frozen=True)
class Process:
    """The mean, over draws of the kernel, of the posterior mean given `rows`."""

    kernel: Kernel
    rows: Matrix
    weights: Matrix
    """For each draw and row, on the part of the kernel that falls with distance."""
    slopes: Vector
    intercept: float

    @classmethod
    def fit(cls, kernel: Kernel, z: Matrix, y: Vector, groups: Indices | None) -> Self:
        alpha = np.linalg.solve(kernel.measured(z, groups), y) / len(kernel.noise)
        slopes = (kernel.slopes * (alpha @ z)).sum(axis=0)
        return cls(kernel, z, alpha * kernel.height(z), slopes, float(alpha.sum()))

    def predict(self, z: Matrix) -> Vector:
        smooth = np.matvec(self.kernel.nearness(z, self.rows), self.weights)
        mean: Vector = (self.kernel.height(z) * smooth).sum(axis=0) + z @ self.slopes
        return mean + self.intercept


@dataclass(frozen=True)
class ProcessRegressor:
    """A process between its scalings, so that it works in the user's units."""

    sources: list[int]
    inputs: Standardiser
    process: Process
    target: Standardiser
    logarithm: Logarithm | None

    def predict(self, x: Matrix, sources: Matrix) -> Vector:
        z = self.inputs.apply(np.c_[x, sources[:, self.sources]])
        t = self.target.undo(self.process.predict(z))
        return self.logarithm.undo(t) if self.logarithm else t


class Chain:
    """The process that reads the features and these `sources`. Its `steps` fill in `held_out`.

    If it reads all sources on the target's own scale, they fill in `unaided` too: the same draws'
    predictions with the sources hidden, so that only the sources can explain a difference.
    """

    def __init__(
        self, sample: Sample, sources: list[int], seed: int, *, logarithm: bool = False
    ) -> None:
        self.sources = sources
        self.held_out, self.unaided = np.zeros((2, len(sample.y)))
        self._control = len(sources) == sample.sources.shape[1] and not logarithm
        self._sample, self._rng = sample, np.random.default_rng([seed, logarithm, *sources])
        self._logarithm = Logarithm.fit(sample.y) if logarithm else None
        self._path: list[Matrix] = []

        self._inputs = for_kernel(sample.x, sample.sources[:, sources])
        self._z = self._inputs.apply(np.c_[sample.x, sample.sources[:, sources]])
        t = self._logarithm.apply(sample.y) if self._logarithm else sample.y
        self._target = Standardiser.fit(t, constant_spread=1)
        self._y = self._target.apply(t)
        # Where a group is one point, its offset could not be told from the function there.
        points = len(np.unique(sample.x, axis=0)) if sample.groups.max() + 1 < len(t) else 0
        self._offsets = points > sample.groups.max() + 1
        self._belief = prior(self._z, len(sources))
        self._state = np.array([mean := self._belief[0], 0 * mean, 0 * mean + 1])
        self._folds = list(splits(sample.folds))

    @property
    def steps(self) -> Task:
        return [self._burn_in, *(partial(self._visit, *fold) for fold in self._folds), self._finish]

    def _burn_in(self) -> None:
        train, test = self._folds[0]
        self._advance(self._z_without(test), train, BURN_IN)

    def _z_without(self, test: Indices) -> Matrix:
        sample = self._sample
        if sample.by_fold is None:
            return self._z
        return self._inputs.apply(np.c_[sample.x, sample.sources_without(test)[:, self.sources]])

    def _visit(self, train: Indices, test: Indices) -> None:
        z = self._z_without(test)
        path = self._advance(z, train, max(2 * THINNING, STEPS // len(self._folds)))
        self._path.append(path[::-THINNING][::-1].copy())
        draws = min(-(-HELD_OUT_DRAWS // len(self._folds)), SOLVE_BUDGET // len(train) ** 2)
        kernel, at = self._draws(path, draws), self._some(train, MOST_ROWS)
        self.held_out[test] = self._condition(kernel, z, at).predict(z[test])
        if self._control:
            z = z * (np.arange(z.shape[1]) < self._sample.x.shape[1])
            self.unaided[test] = self._condition(kernel, z, at).predict(z[test])

    def _finish(self) -> None:
        self.held_out, self.unaided = map(self._target.undo, (self.held_out, self.unaided))
        if logarithm := self._logarithm:
            # The mean of a log-normal value is above its median by this factor.
            factor = float(np.exp(np.minimum(self.noise(), self._target.spread**2) / 2))
            self._logarithm = replace(logarithm, unit=logarithm.unit * factor)
            self.held_out = self._logarithm.undo(self.held_out)

    def refit(self, weight: float) -> ProcessRegressor:
        """On all rows. Its `weight` in the average decides how many draws it earns."""
        rows = self._some(np.arange(len(self._y)), MOST_ROWS)
        draws = round(min(SERVED_DRAWS, SERVE_BUDGET / len(rows)) * weight**0.5)
        process = self._condition(self._draws(np.vstack(self._path), draws), self._z, rows)
        return ProcessRegressor(self.sources, self._inputs, process, self._target, self._logarithm)

    @cached_property
    def mean_kernel(self) -> Kernel:
        kernel = Kernel.of(np.vstack(self._path), len(self.sources)).mean()
        return replace(kernel, group=kernel.group * self._offsets)

    def noise(self) -> float:
        """The variance of a measurement, on the scale that the process models."""
        kernel = self.mean_kernel
        return float((kernel.noise_at(self._z).mean() + kernel.group[0]) * self._target.spread**2)

    def _advance(self, z: Matrix, rows: Indices, steps: int) -> Matrix:
        """Past `batch` rows, the chain takes a new sample of them every few steps."""
        batch = int(np.clip(len(self._y) // 8, *BATCH_ROWS))
        groups = self._sample.groups if self._offsets else np.full(len(self._y), -1)
        kicks, path = self._rng.standard_normal((steps, self._state.shape[1])), []
        for some in np.array_split(kicks, 1 if len(rows) <= batch else steps // BATCH_STEPS):
            at = self._some(rows, batch)
            seen = z[at], self._y[at], groups[at], len(self.sources), len(at) / len(rows)
            path.append(langevin.advance(self._state, self._belief, *seen, some))
        return np.vstack(path)

    def _draws(self, path: Matrix, draws: int) -> Kernel:
        """Evenly spaced. A lone one is better as the mean of the path's later half."""
        if draws > 1:
            thetas = path[np.linspace(len(path) - 1, 0, draws, endpoint=False).astype(int)]
        else:
            thetas = path[len(path) // 2 :].mean(axis=0, keepdims=True)
        return Kernel.of(thetas, len(self.sources))

    def _condition(self, kernel: Kernel, z: Matrix, rows: Indices) -> Process:
        groups = self._sample.groups[rows] if self._offsets else None
        return Process.fit(kernel, z[rows], self._y[rows], groups)

    def _some(self, rows: Indices, most: int) -> Indices:
        return rows if len(rows) <= most else self._rng.choice(rows, most, replace=False)
