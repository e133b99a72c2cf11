"""How little the labelled rows say about a new one: the variance of a Gaussian process."""

from functools import cached_property

import numpy as np

from app.methods.arrays import Indices, Matrix, Vector
from app.methods.folds import splits
from app.methods.kernel import GROUP, NOISE, Kernel, prior
from app.methods.scaling import for_kernel

# Each new row costs the square of this.
MOST_ROWS = 500
BATCH_ROWS = 1000


class Uncertainty:
    """Inputs are as the members get them. Without a `kernel`, the prior's middle one serves."""

    def __init__(self, x: Matrix, sources: Matrix, folds: Indices, kernel: Kernel | None) -> None:
        self._inputs, self._folds = for_kernel(x, sources), folds
        self._z = self.inputs(x, sources)
        if kernel is None:
            mean, variance = prior(self._z, sources.shape[1])
            middle = mean + variance / 3
            middle[GROUP], middle[NOISE] = -np.inf, mean[NOISE]
            kernel = Kernel.of(middle[None], sources.shape[1])
        self.kernel = kernel
        self._known, self._whitener = self._condition(np.arange(len(x)))

    def inputs(self, x: Matrix, sources: Matrix) -> Matrix:
        # Far enough to be unlike every row, and near enough to square.
        with np.errstate(over="ignore"):
            return self._inputs.apply(np.c_[x, sources]).clip(-1e30, 1e30)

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

    def spread(self, z: Matrix, unguarded: Matrix) -> Vector:
        """Of a new measurement. What the guard took off an input adds its prior effect."""
        cut, features = np.abs(unguarded - z), z.shape[1] - self.kernel.growth.shape[1]
        # A source that is not believed leaves no more in doubt than it usually explains.
        cut[:, features:] = np.fmin(cut[:, features:], 1)
        doubt: Vector = np.sqrt(cut**2 @ self.kernel.slopes[0])
        return np.hypot(self._spread(z, self._known, self._whitener), doubt)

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
