"""Transfer component analysis (Pan et al. 2011) over any number of domains, from their moments."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from app.methods.arrays import Matrix, Vector
from app.methods.moments import Moments, principal, signs


def pooled_mean(domains: Sequence[Moments]) -> Vector:
    return np.average([one.mean for one in domains], 0, [one.count for one in domains])


def pooled_axes(domains: Sequence[Moments]) -> tuple[Vector, Matrix]:
    """The scatter of all their rows along its principal axes, and those axes as columns."""
    centre = pooled_mean(domains)
    roots = [np.sqrt(one.count) * np.vstack([one.factor, one.mean - centre]) for one in domains]
    values, directions = principal(np.vstack(roots))
    return values, directions.T


def gaps(domains: Sequence[Moments]) -> Matrix:
    """The difference of the means, for each pair."""
    pairs = [one.mean - other.mean for one, other in combinations(domains, 2)]
    return np.reshape(pairs, (len(pairs), len(domains[0].mean)))


def transfer_components(domains: Sequence[Moments], mu: float) -> Matrix:
    """The leading solutions of eigh(K·H·K, K·L·K + μ·I), as columns that centred rows multiply.

    K is centred, and L is the sum of the pairs' MMD matrices. With the pooled scatter U·Λ·Uᵀ and
    B = U·Λ^½, that is eigh(Λ², Σ g·gᵀ + μ·I) for g = Bᵀ·gap. Each component has variance 1.
    """
    values, axes = pooled_axes(domains)
    b = axes * np.sqrt(values)
    _, sizes, along = np.linalg.svd(gaps(domains) @ b, full_matrices=False)
    # √μ·(Σ g·gᵀ + μ·I)^-½. Singular values then keep the precision that Λ² would lose.
    shrunk = np.sqrt(mu / (sizes**2 + mu)) - 1
    whitener = np.eye(len(values)) + (along.T * shrunk) @ along
    solutions = whitener @ np.linalg.svd(values[:, None] * whitener)[2].T
    spreads = np.linalg.norm(values[:, None] * solutions, axis=0)
    components: Matrix = b @ solutions / spreads * np.sqrt(sum(one.count for one in domains))
    return components * signs(components)


def natural_mu(domains: Sequence[Moments]) -> float:
    """The size of K·L·K if the means lay a typical deviation apart along the first axis."""
    variance = float(np.average([d.variance for d in domains], 0, [d.count for d in domains]))
    return sum(one.count for one in domains) * variance**2


def discrepancy(domains: Sequence[Moments]) -> float:
    """The pairs' root mean square MMD, over the domains' typical distance from their own mean."""
    spread = np.mean([one.variance for one in domains])
    return float(np.sqrt((gaps(domains) ** 2).sum(axis=1).mean() / spread)) if spread else 0.0
