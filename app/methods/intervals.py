"""Prediction intervals from held-out residuals."""

import math

import numpy as np

from app.methods.arrays import Vector

# Keeps a product such as 0.9 × 10, which is whole on paper, from being rounded up past it.
ROUNDING = 1e-9


def rows_needed(level: float) -> int:
    """The fewest residuals that can bound a new one with this probability."""
    return math.ceil(level / (1 - level) - ROUNDING)


def bound(scores: Vector, level: float, groups: int) -> float:
    """The absolute score of rank level·(n + 1), as in conformal prediction, and half a rank more.

    The half allows for the scores' scale having been fitted to these rows. Replicates tell little
    more than one row does, so the 1 is a whole group's worth of rows.
    """
    rank = level * len(scores) * (1 + 1 / groups) + 0.5
    return float(np.interp(rank, 1 + np.arange(len(scores)), np.sort(np.abs(scores))))
