"""Which candidates to measure next, chosen one by one as if each had then been measured."""

import numpy as np

from app.methods.arrays import Indices, Matrix, Vector
from app.methods.uncertainty import Uncertainty

# Each choice costs the square of the candidates, so more than this are first cut down.
SHORTLIST = 2000
# The standard deviations of optimism in seeking the highest value.
OPTIMISM = 1.0


def most_informative(uncertainty: Uncertainty, z: Matrix, count: int) -> Indices:
    """Those that most lower the total variance over the candidates."""
    listed = np.arange(len(z))
    if len(z) > SHORTLIST:
        # A sample stands for the rest, and the least known must not be missed.
        least_known = np.argsort(-uncertainty.spread(z), kind="stable")[: SHORTLIST // 10]
        sample = np.random.default_rng(0).permutation(len(z))[: SHORTLIST - len(least_known)]
        listed = np.union1d(least_known, sample)
    return listed[_choose(uncertainty, z[listed], count, None)]


def most_promising(uncertainty: Uncertainty, z: Matrix, count: int, value: Vector) -> Indices:
    """Those of the greatest upper bound on `value`, in the process's units (GP-BUCB)."""
    listed = np.argsort(-value - OPTIMISM * uncertainty.spread(z), kind="stable")[:SHORTLIST]
    return listed[_choose(uncertainty, z[listed], count, value[listed])]


def _choose(uncertainty: Uncertainty, z: Matrix, count: int, value: Vector | None) -> list[int]:
    covariance, noise = uncertainty.covariance(z), uncertainty.noise(z)
    chosen: list[int] = []
    # The covariance so far is `covariance` − learntᵀ·learnt, and `reach` its rows' squared lengths.
    learnt = np.zeros((count, len(z)))
    variance, reach = covariance.diagonal().copy(), np.vecdot(covariance, covariance)
    for turn in range(count):
        left = np.maximum(variance, 0)
        merit = reach / (left + noise) if value is None else value + OPTIMISM * np.sqrt(left)
        merit[chosen] = -np.inf
        chosen.append(best := int(merit.argmax()))
        new = (covariance[best] - learnt[:turn, best] @ learnt[:turn]) / (left + noise)[best] ** 0.5
        if value is None:
            pulled = covariance @ new - learnt[:turn] @ new @ learnt[:turn]
            reach += new * (new * (new @ new) - 2 * pulled)
        variance -= new**2
        learnt[turn] = new
    return chosen
