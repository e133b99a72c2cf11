"""The size of held-out residuals, and how sure it is that one set is smaller than another."""

from typing import NamedTuple

import numpy as np

from app.methods.arrays import Indices, Vector

DRAWS = 400


def rmse(residuals: Vector) -> float:
    return float(np.sqrt(np.mean(residuals**2)))


def gain(residuals: Vector, without: Vector) -> float:
    return 1 - rmse(residuals) / rmse(without) if rmse(without) else 0.0


class Comparison(NamedTuple):
    low: float
    high: float
    """With `low`, holds the share of the RMSE that was taken away, with probability 0.9."""
    probability: float
    """That the share is above 0."""


def compare(residuals: Vector, without: Vector, groups: Indices) -> Comparison:
    """By a Bayesian bootstrap of the groups."""
    errors = np.c_[np.bincount(groups, residuals**2), np.bincount(groups, without**2)]
    if not errors[:, 1].any():
        return Comparison(0, 0, 0)
    ours, theirs = (np.random.default_rng(0).exponential(size=(DRAWS, len(errors))) @ errors).T
    gains = 1 - np.sqrt(ours / theirs)
    # The bootstrap is too sure of a few groups. This gives it the variance of Student's t.
    widening = np.sqrt((len(errors) + 1) / max(len(errors) - 3, 1))
    gains = np.minimum(gains.mean() + widening * (gains - gains.mean()), 1)
    low, high = np.quantile(gains, [0.05, 0.95])
    return Comparison(float(low), float(high), float(np.mean(gains > 0)))
