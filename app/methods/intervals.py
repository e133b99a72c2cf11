"""Prediction intervals from held-out residuals."""

import math

import numpy as np

from app.methods.arrays import Vector

# Keeps a product such as 0.9 × 10, which is whole on paper, from being rounded up past it.
ROUNDING = 1e-9


def rows_needed(level: float) -> int:
    """The fewest residuals that can bound a new one with this probability."""
    return math.ceil(level / (1 - level) - ROUNDING)


def half_width(residuals: Vector, level: float) -> float:
    """The ⌈level·(n + 1)⌉-th smallest absolute residual, as in conformal prediction."""
    rank = math.ceil(level * (len(residuals) + 1) - ROUNDING)
    return float(np.sort(np.abs(residuals))[max(rank, 1) - 1])
