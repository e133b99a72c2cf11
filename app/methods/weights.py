"""Weights for an average of predictions, from their held-out residuals."""

import numpy as np
from scipy.optimize import nnls

from app.methods.arrays import Matrix, Vector

# The prior weights count as much as this many rows. Fifty rows alone choose mostly by luck.
PRIOR_ROWS = 50
# A member with less weight does not earn its serving time.
LEAST_WEIGHT = 0.02


def convex_weights(residuals: Matrix) -> Vector:
    """The w ≥ 0 with Σw = 1 that minimises |Rw|².

    |Ru|² + (Σu − 1)² is least at a multiple of that w, so one non-negative fit finds it.
    """
    sizes = np.linalg.norm(residuals, axis=0)
    if not sizes.all():
        return np.asarray(np.arange(len(sizes)) == sizes.argmin(), dtype=float)
    # Columns of one length keep the solver exact where one member is far worse than another.
    system = np.vstack([residuals / sizes, sizes.min() / sizes])
    weights: Vector = nnls(system, np.r_[np.zeros(len(residuals)), 1])[0] / sizes
    return weights / float(weights.sum())


def member_weights(residuals: Matrix, prior: Vector, independent: float) -> Vector:
    """Least squares, drawn towards `prior`. `independent` is the number of groups for each row."""
    best = np.sqrt(np.mean(residuals**2, axis=0)).min()
    # Since Σw = 1, these rows times w are the distances w − prior.
    pull = np.eye(len(prior)) - prior[:, None] / prior.sum()
    pull *= best * np.sqrt(PRIOR_ROWS / independent)
    weights = convex_weights(np.vstack([residuals, pull]))
    weights[weights < min(LEAST_WEIGHT, weights.max())] = 0
    return weights / float(weights.sum())
