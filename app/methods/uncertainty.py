"""How little the labelled rows say about a new one: the variance of a Gaussian process."""

from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from app.methods.arrays import LARGEST, Indices, Matrix, Vector
from app.methods.folds import splits
from app.methods.kernel import GROUP, NOISE, Kernel, prior
from app.methods.scaling import for_kernel

# Each new row costs the square of this.
MOST_ROWS = 500
BATCH_ROWS = 1000
# In standard deviations.
TYPICAL = 3


class Uncertainty:
    """Inputs are as the members get them. Without a `kernel`, the prior's middle one serves."""

    def __init__(self, x: Matrix, sources: Matrix, folds: Indices, kernel: Kernel | None) -> None:
        self._labelled, self._folds = (x, sources), folds
        self._inputs = for_kernel(x, sources)
        self._z = self.inputs(x, sources)
        if kernel is None:
            mean, variance = prior(self._z, sources.shape[1])
            middle = mean + variance / 3
            # Ample noise, since the model that is served is not this process, and errs otherwise.
            middle[GROUP], middle[NOISE] = -np.inf, 0
            kernel = Kernel.of(middle[None], sources.shape[1])
        self.kernel = kernel
        self._known, self._whitener = self._condition(np.arange(len(x)))

    def inputs(self, x: Matrix, sources: Matrix) -> Matrix:
        # Far enough to be unlike every row, and near enough to square.
        with np.errstate(over="ignore"):
            return self._inputs.apply(np.c_[x, sources]).clip(-1e30, 1e30)

    def among(self, x: Matrix, sources: Matrix) -> tuple[Self, Matrix]:
        """This process, with inputs scaled by these rows too; and these rows so scaled.

        A column that only they vary then counts, and their extremes do not outweigh the rest.
        """
        pooled, count = copy(self), len(self._z)
        x = np.r_[self._labelled[0], x.clip(-LARGEST, LARGEST)]
        sources = np.r_[self._labelled[1], sources]
        pooled._inputs = for_kernel(x, sources)
        pooled._z, z = np.split(pooled.inputs(x, sources).clip(-TYPICAL, TYPICAL), [count])
        pooled._known, pooled._whitener = pooled._condition(np.arange(count))
        return pooled, z

    def _condition(self, rows: Indices) -> tuple[Matrix, Matrix]:
        """Some of these rows, and the inverse of the Cholesky factor of their covariance."""
        known = self._z[np.random.default_rng(0).permutation(rows)[:MOST_ROWS]]
        return known, np.linalg.inv(np.linalg.cholesky(self.kernel.measured(known)[0]))

    def _spread(self, z: Matrix, known: Matrix, whitener: Matrix) -> Vector:
        variance = self.kernel.variance(z)[0]
        for start in range(0, len(z), BATCH_ROWS):
            explained = self.kernel.between(z[start : start + BATCH_ROWS], known)[0] @ whitener.T
            variance[start : start + BATCH_ROWS] -= np.vecdot(explained, explained)
        spread: Vector = np.sqrt(np.maximum(variance, 0) + self.noise(z))
        return spread

    def noise(self, z: Matrix) -> Vector:
        variance: Vector = self.kernel.noise_at(z)[0] + self.kernel.group
        return variance

    def spread(self, z: Matrix) -> Vector:
        """Of a new measurement."""
        return self._spread(z, self._known, self._whitener)

    def unseen(self, x: Matrix, sources: Matrix, z: Matrix) -> Vector:
        """The prior effect, in the target's deviations, of what `z` leaves out of these inputs.

        That is what the guard took off, and any change in a column that never varied.
        """
        cut, p = np.abs(self.inputs(x, sources) - z), x.shape[1]
        # A source that explodes leaves no more in doubt than its features account for.
        cut[:, p:] = np.fmin(cut[:, p:], 1 + np.linalg.norm(cut[:, :p], axis=1, keepdims=True))
        fixed = np.isinf(self._inputs.spread[:p])
        was = self._inputs.centre[:p][fixed]
        unit = np.where(np.abs(was) > 1e-100, np.abs(was), 1)  # Its only scale is its own size.
        moved = np.log1p(np.abs(x[:, fixed] - was).clip(max=LARGEST) / unit)
        effect: Vector = np.sqrt(cut**2 @ self.kernel.slopes[0] + np.vecdot(moved, moved) / p)
        return effect

    @cached_property
    def held_out_spread(self) -> Vector:
        spread = np.empty(len(self._z))
        for train, test in splits(self._folds):
            spread[test] = self._spread(self._z[test], *self._condition(train))
        return spread

    def covariance(self, z: Matrix) -> Matrix:
        """Of the function at `z`, given the labelled rows."""
        explained = self.kernel.between(z, self._known)[0] @ self._whitener.T
        covariance: Matrix = self.kernel.between(z, z)[0] - explained @ explained.T
        return covariance
