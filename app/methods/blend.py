"""The (τ, ρ) family of Minami et al. (2021)."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from app.methods.arrays import Vector

Regime = Literal["no_transfer", "source_only", "density_ratio", "similarity", "hybrid"]

TAUS = (-2.0, -1.0, -0.5, -0.2, 0.0, 0.2, 0.4, 0.6, 0.8, 0.9)
RHOS = tuple(step / 10 for step in range(11))


def transformed_target(y: Vector, source: Vector, tau: float) -> Vector:
    """The z whose least-squares fit minimises equation 6."""
    return (y - tau * source) / (1 - tau)


def blend(learner: Vector, source: Vector, rho: float) -> Vector:
    """The prediction of equation 7."""
    return (1 - rho) * learner + rho * source


def regime(tau: float, rho: float, rhos: Sequence[float]) -> Regime:
    """The region of Figure 1 that (τ, ρ) lies in, to within half a step of the grid of ρ.

    A grid coarser than the default one does not widen the regions.
    """
    near = np.diff(np.unique(rhos)).min(initial=RHOS[1]) / 2
    if rho >= 1 - near:
        return "source_only"
    if rho <= near and tau <= near:
        return "similarity" if tau < -near else "no_transfer"
    return "density_ratio" if abs(tau - rho) <= near else "hybrid"
