"""φ: from an alternative's features to the terms in which its utility is linear."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from app.methods.arrays import Matrix, Vector

Utility = Literal["linear", "quadratic", "rbf"]

# Under the flat prior N(0, I), one person's utilities for the alternatives have this spread.
SPREAD = 3.0
# In standard deviations. Past it, values keep their order but hardly grow, so nothing overflows.
FAR = 30
# In median distances from the median. A stray value must not make all others seem alike.
STRAY = 10
# With more features, products of two would outnumber any person's answers many times over.
MOST_CROSSED = 10
CENTRES, BUMPS, WEAKEST_BUMP = 128, 40, 1e-3
SAMPLED_ROWS = 4000


@dataclass(frozen=True)
class Basis:
    utility: Utility
    origin: Vector
    scale: Vector
    centres: Matrix
    """For `rbf`, in standard units. Otherwise there are none."""
    mixing: Matrix
    """From the kernel at each centre to the bumps."""
    gain: float

    @classmethod
    def fit(cls, utility: Utility, rows: Matrix) -> Self:
        """For alternatives like these. The units of a feature make no difference."""
        rows = np.column_stack([_tamed(values) for values in rows.T])
        origin, count = rows.mean(axis=0), rows.shape[1]
        is_constant = np.ptp(rows, axis=0) <= 1e-12 * np.abs(origin) + 1e-100
        scale = np.where(is_constant, np.maximum(np.abs(origin), 1), rows.std(axis=0))
        basis = cls(utility, origin, scale, np.empty((0, count)), np.empty((0, 0)), 1.0)
        if len(rows) > SAMPLED_ROWS:
            rows = rows[np.random.default_rng(0).choice(len(rows), SAMPLED_ROWS, replace=False)]
        if utility == "rbf":
            z = basis._standard(rows)
            centres = _spread_out(z)
            basis = replace(basis, centres=centres, mixing=_bumps(z, centres))
        return replace(basis, gain=SPREAD / max(float(np.sqrt(basis(rows).var(axis=0).sum())), 1))

    @property
    def size(self) -> int:
        return int(self(self.origin[None]).shape[1])

    def __call__(self, rows: Matrix) -> Matrix:
        terms = [z := self._standard(rows)]
        if self.utility == "quadratic":
            terms.append((z**2 - 1) / np.sqrt(2))
            if z.shape[1] <= MOST_CROSSED:
                first, second = np.triu_indices(z.shape[1], 1)
                terms.append(z[:, first] * z[:, second] / 2)
        elif self.utility == "rbf":
            terms.append(_kernel(z, self.centres) @ self.mixing)
        return self.gain * _held_in(np.hstack(terms))

    def _standard(self, rows: Matrix) -> Matrix:
        return _held_in((rows - self.origin) / self.scale)


def _held_in(z: Matrix) -> Matrix:
    if (is_far := np.abs(z) > FAR).any():
        z[is_far] = np.sign(z[is_far]) * FAR * (1 + np.log1p(np.log(np.abs(z[is_far]) / FAR)))
    return z


def _tamed(values: Vector) -> Vector:
    distances = np.abs(values - (middle := np.median(values)))
    reach = STRAY * np.median(distances[distances > 0]) if distances.any() else 0
    return np.clip(values, middle - reach, middle + reach)


def _kernel(z: Matrix, centres: Matrix) -> Matrix:
    """exp(−‖z − c‖² / d) in d features."""
    squares = (z**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1) - 2 * z @ centres.T
    near: Matrix = np.exp(-squares / z.shape[1])
    return near


def _spread_out(z: Matrix) -> Matrix:
    """Rows that cover the others: each is the farthest from those before it."""
    chosen, gaps = [int((z**2).sum(axis=1).argmin())], np.full(len(z), np.inf)
    while True:
        gaps = np.minimum(gaps, ((z - z[chosen[-1]]) ** 2).sum(axis=1))
        if len(chosen) == CENTRES or gaps.max() < 1e-4:
            return z[chosen]
        chosen.append(int(gaps.argmax()))


def _bumps(z: Matrix, centres: Matrix) -> Matrix:
    """The leading components of a Gaussian process on these rows, by Nyström's method.

    They get four times the variance of the linear terms.
    """
    values, vectors = np.linalg.eigh(_kernel(centres, centres))
    is_sound = values > 1e-8 * values[-1]
    whitening = vectors[:, is_sound] / np.sqrt(values[is_sound])
    mapped = _kernel(z, centres) @ whitening
    mapped -= mapped.mean(axis=0)
    variances, directions = np.linalg.eigh(mapped.T @ mapped / len(z))
    kept = np.flatnonzero(variances > max(WEAKEST_BUMP * variances[-1], 1e-12))[-BUMPS:]
    mixing: Matrix = whitening @ directions[:, kept]
    return mixing * float(np.sqrt(4 * z.shape[1] / (variances[kept].sum() or 1)))
