"""The covariance of the Gaussian processes, over inputs z: features and then sources.

    k(a, b) = h(a)·h(b) / (1 + Σ wⱼ(aⱼ − bⱼ)²) + Σ vⱼ·aⱼ·bⱼ + 1

The height h and the noise grow exponentially with the sources, since errors often scale with what
is measured. A `Kernel` is a stack of such settings, so its results have one more leading axis.
"""

from dataclasses import astuple, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from app.methods.arrays import Indices, Matrix, Vector

# Places in the vector θ of settings.
AMPLITUDE, RELEVANCE, SLOPES, NOISE, GROUP, FIRST = range(6)
# Height and noise stop growing at this many standard deviations of a source.
TAIL = 2.5
# Added to the diagonal, in proportion, so that exact data still gives a sound solve.
JITTER = 1e-9


def prior(z: Matrix, k: int) -> Matrix:
    """The means and variances of θ's normal prior, for standardised inputs and target.

    Relevances are log-normal and wide, so that a few features can outweigh all the rest. A feature
    that moves with a source starts out more relevant.
    """
    p = z.shape[1] - k
    shares = ((z[:, :p].T @ z[:, p:]) ** 2).sum(axis=1)
    varying = int(np.count_nonzero(z[:, :p].any(axis=0))) or 1
    shares = np.log((shares / shares.sum() + 1 / varying) / 2 if shares.any() else 1 / varying)
    shares = np.broadcast_to(shares, p)
    each = 1 / max(k, 1)
    blocks: list[tuple[ArrayLike, ArrayLike]] = [
        ([-0.7, -0.3, -1.5, -2.5, -2], [1.5, 1.5, 2.2, 2.5, 2]),
        (np.zeros(k), 0.4 * each),
        (np.zeros(k), 0.3 * each),
        (np.r_[shares, np.full(k, np.log(max(1 / varying, 0.2) * each))] - 3, 3),
        (shares - 2.2, 3),
        (np.full(k, np.log(0.4 * each)), 2),
    ]
    return np.hstack([np.broadcast_arrays(mean, np.square(spread)) for mean, spread in blocks])


@dataclass(frozen=True)
class Kernel:
    amplitude: Vector
    growth: Matrix
    relevance: Matrix
    slopes: Matrix
    noise: Vector
    noise_growth: Matrix
    group: Vector
    """The variance of an offset that the rows of a group share."""

    @classmethod
    def of(cls, thetas: Matrix, k: int) -> Self:
        logs, growth, noise_growth, rest = np.split(thetas, FIRST + k * np.arange(3), axis=1)
        factors, (relevance, slopes) = np.exp(logs), np.split(np.exp(rest), 2, axis=1)
        slopes[:, : slopes.shape[1] - k] *= factors[:, [SLOPES]]
        return cls(
            amplitude=factors[:, AMPLITUDE],
            growth=growth,
            relevance=relevance * factors[:, [RELEVANCE]],
            slopes=slopes,
            noise=factors[:, NOISE],
            noise_growth=noise_growth,
            group=factors[:, GROUP],
        )

    def mean(self) -> Self:
        return type(self)(*(stack.mean(axis=0, keepdims=True) for stack in astuple(self)))

    def height(self, z: Matrix) -> Matrix:
        return np.sqrt(self.amplitude)[:, None] * _grown(self.growth, z)

    def noise_at(self, z: Matrix) -> Matrix:
        return self.noise[:, None] * _grown(self.noise_growth, z)

    def variance(self, z: Matrix) -> Matrix:
        return self.height(z) ** 2 + self.slopes @ z.T**2 + 1

    def nearness(self, a: Matrix, b: Matrix) -> Matrix:
        distance = (-2 * self.relevance[:, None] * a) @ b.T
        distance += (self.relevance @ a.T**2)[:, :, None]
        distance += (self.relevance @ b.T**2)[:, None] + 1
        return np.reciprocal(np.maximum(distance, 1, out=distance), out=distance)

    def between(self, a: Matrix, b: Matrix) -> Matrix:
        covariance = self.nearness(a, b)
        covariance *= self.height(a)[:, :, None]
        covariance *= self.height(b)[:, None]
        covariance += (self.slopes[:, None] * a) @ b.T + 1
        return covariance

    def measured(self, z: Matrix, groups: Indices | None = None) -> Matrix:
        """The covariance of noisy measurements at `z`."""
        covariance = self.between(z, z)
        if groups is not None:
            covariance += self.group[:, None, None] * (groups[:, None] == groups)
        diagonal = np.einsum("sii->si", covariance)
        diagonal += self.noise_at(z) + JITTER * diagonal
        return covariance


def _grown(growth: Matrix, z: Matrix) -> Matrix:
    sources = z[:, z.shape[1] - growth.shape[1] :]
    grown: Matrix = np.exp(growth @ sources.clip(-TAIL, TAIL).T)
    return grown
