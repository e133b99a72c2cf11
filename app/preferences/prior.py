"""A learnt prior as JSON: how it is stored, and how it travels to another study."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field

from app.errors import Invalid, quoted
from app.methods.arrays import LARGEST, Matrix
from app.methods.choices.basis import BUMPS, CENTRES, SPREAD, Basis, Utility
from app.methods.choices.belief import Belief
from app.methods.choices.population import Population

# Past these, a weight or its variance is no learnt one, and rounding would take over.
LEAST_VARIANCE, MOST = 1e-9, 1e4
FARTHEST = 10
"""In standard deviations of the alternatives that it was learnt on."""


class Prior(BaseModel, extra="forbid", allow_inf_nan=False):
    """The weights are N(mean, covariance), over terms that the other fields define."""

    format: Literal[1] = 1
    features: list[str]
    utility: Utility
    participants: int = Field(ge=0, lt=10**9, description="How many it was learnt from.")
    origin: list[float]
    scale: list[float]
    centres: list[list[float]] = Field(max_length=CENTRES)
    mixing: list[list[float]]
    gain: float = Field(gt=0, le=SPREAD)
    mean: list[float]
    covariance: list[list[float]]

    @classmethod
    def of(cls, population: Population, features: list[str]) -> Self:
        parts = vars(population.basis) | {
            "mean": population.belief.mean,
            "covariance": population.belief.covariance,
        }
        plain = {name: np.asarray(value).tolist() for name, value in parts.items()}
        return cls(features=features, participants=population.people, **plain)

    def population(self) -> Population:
        arrays = map(np.array, (self.origin, self.scale, self.centres, self.mixing))
        origin, scale, centres, mixing = arrays
        basis = Basis(self.utility, origin, scale, centres, mixing, self.gain)
        belief = Belief(np.array(self.mean), np.array(self.covariance))
        return Population(basis, belief, self.participants)

    def require_like(self, rows: Matrix) -> None:
        """Far from what it was learnt on, a prior would be sure of what it cannot know."""
        for name, values, origin, scale in zip(
            self.features, rows.T, self.origin, self.scale, strict=True
        ):
            if np.median(np.abs(values - origin)) > FARTHEST * scale:
                raise Invalid(
                    "invalid_prior",
                    f"The prior was learnt with {quoted(name)} near {origin:.4g}, and here it runs "
                    f"from {values.min():.4g} to {values.max():.4g}. Use the same units, or leave "
                    "`prior` out.",
                )

    def check(self) -> None:
        """For one that a user sent."""
        try:
            with np.errstate(all="raise", under="ignore"):
                is_sound = _is_sound(self.population(), len(self.features))
        except (ValueError, IndexError, FloatingPointError):
            is_sound = False
        if not is_sound:
            raise Invalid(
                "invalid_prior",
                "The parts of `prior` do not fit together. Send it as "
                "/preference-studies/{study}/prior gave it.",
            )


def _is_sound(population: Population, features: int) -> bool:
    basis, mean, covariance = population.basis, population.belief.mean, population.belief.covariance
    if not basis.origin.shape == basis.scale.shape == (features,):
        return False
    if (
        basis.mixing.shape[-1] > BUMPS
        or not mean.shape * 2 == covariance.shape == (basis.size,) * 2
    ):
        return False
    variances = np.linalg.eigvalsh(covariance)
    peaks = basis(basis.origin + basis.centres.reshape(-1, features) * basis.scale)
    return bool(
        np.array_equal(covariance, covariance.T)
        and LEAST_VARIANCE <= variances[0] <= variances[-1] <= MOST
        and np.abs([*mean, *peaks.ravel()]).max() <= MOST
        and np.abs([*basis.origin, *basis.scale]).max() <= LARGEST
        and basis.scale.min() >= 1e-110
        and np.abs(basis.centres).max(initial=0) <= MOST
    )
