"""The terms of equation 11 of Minami et al. (2021), for ridge regression as the smoother S."""

import numpy as np
from pydantic import BaseModel, Field

from app.methods.arrays import Matrix, Vector
from app.methods.blend import RHOS, TAUS, Regime
from app.methods.folds import splits
from app.methods.ridge import ALPHAS
from app.methods.sample import Sample
from app.methods.scaling import Standardiser
from app.methods.svd import compact_svd

# A regime with a free parameter must be better by this share to be favoured over one without.
MARGIN = 0.02


class Diagnostics(BaseModel):
    """The terms of the paper's equation 11, in the target's units squared."""

    d2: float = Field(description="E[D²]: how far the source is from the truth.")
    b1_2: float = Field(description="E[B₁²]: the bias of ridge regression on the truth.")
    b2_2: float = Field(description="E[B₂²]: its bias on the source.")
    v: float = Field(description="E[V]: its variance.")
    noise: float = Field(description="The variance of a measurement.")
    regime: Regime = Field(description="The one that these favour.")


def residuals_at(d: Vector, b1: Vector, b2: Vector, tau: float, rho: float) -> Vector:
    """The bracket of equation 11. With y for the true function, the other terms are inside it."""
    return ((rho - tau) * d + (1 - rho) * b1 - tau * (1 - rho) * b2) / (1 - tau)


def diagnose(sample: Sample, source: Vector, noise: float) -> Diagnostics:
    """From held-out rows. `noise` is the variance of a measurement, which each term is rid of."""
    smoothed, gain = _smooth(sample, np.c_[sample.y, source])
    penalty = ((smoothed[..., 0] - sample.y) ** 2).sum(axis=1).argmin()
    d, (b1, b2) = sample.y - source, (np.c_[sample.y, source] - smoothed[penalty]).T
    v = noise * gain[penalty]

    def least(*cells: tuple[float, float]) -> float:
        return min(float(np.mean(residuals_at(d, b1, b2, *cell) ** 2)) for cell in cells)

    errors: dict[Regime, float] = {
        "no_transfer": least((0, 0)),
        "source_only": least((0, 1)),
        "density_ratio": (1 + MARGIN) * least(*((rho, rho) for rho in RHOS[1:-1])),
        "similarity": (1 + MARGIN) * least(*((tau, 0) for tau in TAUS if tau < 0)),
    }
    return Diagnostics(
        d2=max(float(np.mean(d**2)) - noise, 0),
        b1_2=max(float(np.mean(b1**2) - v) - noise, 0),
        b2_2=float(np.mean(b2**2)),
        v=float(v),
        noise=noise,
        regime=min(errors, key=errors.__getitem__),
    )


def _smooth(sample: Sample, targets: Matrix) -> tuple[Matrix, Vector]:
    """For each penalty: held-out fits (n, targets), and the mean squared length of S's rows."""
    u, s, _ = compact_svd(Standardiser.fit(sample.x).apply(sample.x))
    x = u * s
    smoothed, gain = np.empty((len(ALPHAS), *targets.shape)), np.zeros(len(ALPHAS))
    for train, test in splits(sample.folds):
        centre, level = x[train].mean(axis=0), targets[train].mean(axis=0)
        centred = x[train] - centre
        variances, axes = np.linalg.eigh(centred.T @ centred)
        held, inverse = (x[test] - centre) @ axes, 1 / (variances + ALPHAS[:, None])
        moments = axes.T @ (centred.T @ (targets[train] - level))
        smoothed[:, test] = level + held @ (inverse[:, :, None] * moments)
        gain += (variances * inverse**2) @ (held**2).sum(axis=0) + len(test) / len(train)
    return smoothed, gain / len(x)
