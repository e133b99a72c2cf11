"""A normal distribution over a person's weights, and the choices that it expects."""

from dataclasses import dataclass
from functools import cache, cached_property
from statistics import NormalDist
from typing import Self

import numpy as np

from app.methods.arrays import Indices, Matrix, Vector
from app.methods.choices.answers import Array

DRAWS = 1024
ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Belief:
    """Of one person, or with a leading axis of several."""

    mean: Array
    covariance: Array

    @classmethod
    def flat(cls, terms: int) -> Self:
        return cls(np.zeros(terms), np.eye(terms))

    @cached_property
    def root(self) -> Array:
        return root_of(self.covariance)

    @cached_property
    def precision(self) -> Array:
        return np.asarray(np.linalg.inv(self.covariance))

    def spread(self, terms: Matrix) -> Vector:
        """The standard deviation of each row's utility."""
        return np.asarray(np.linalg.norm(terms @ self.root, axis=1))

    def draws(self, terms: Array) -> Array:
        """The utilities of these rows, (…, rows, DRAWS). They are the same at every call."""
        noise = terms @ self.root @ normals(self.mean.shape[-1], DRAWS)
        return terms @ self.mean[..., None] + noise

    def probabilities(self, terms: Matrix, sizes: Indices) -> Vector:
        """Each row's chance of being chosen in its question, which is a run of `sizes` rows."""
        found, starts = np.empty(len(terms)), np.cumsum(sizes) - sizes
        for size in np.unique(sizes):
            rows = starts[sizes == size][:, None] + np.arange(size)
            for some in np.array_split(rows, min(-(-rows.size // ROWS_AT_ONCE), len(rows))):
                drawn = self.draws(terms[some.ravel()]).reshape(*some.shape, DRAWS)
                found[some] = softmax(drawn, axis=1).mean(axis=-1)
        return found


def softmax(utilities: Array, axis: int) -> Array:
    weights = np.exp(utilities - utilities.max(axis=axis, keepdims=True))
    shares: Array = weights / weights.sum(axis=axis, keepdims=True)
    return shares


def root_of(covariances: Array) -> Array:
    """L, where LLᵀ is the covariance. The ridge is for those that are singular, or so rounded."""
    ridge = 1e-12 + 1e-8 * np.trace(covariances, axis1=-2, axis2=-1)[..., None, None]
    return np.asarray(np.linalg.cholesky(covariances + ridge * np.eye(covariances.shape[-1])))


@cache
def normals(terms: int, count: int) -> Matrix:
    """Evenly spread standard normal draws, with exactly the right mean, covariance and symmetry."""
    rng = np.random.default_rng(0)
    quantiles = [NormalDist().inv_cdf((at + 0.5) / count) for at in range(count // 2)]
    half = rng.permuted(np.tile(quantiles, (terms, 1)), axis=1)
    half *= rng.choice([-1, 1], half.shape)
    half = np.linalg.solve(np.linalg.cholesky(half @ half.T / half.shape[1]), half)
    return np.hstack([half, -half])
