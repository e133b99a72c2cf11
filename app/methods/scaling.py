"""The scalings that are fitted inside each fold: of features and of the target."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.methods.arrays import Matrix, Vector

# A spread this small beside the mean is rounding error, not signal.
CONSTANT = 1e-12


def spread_of(values: Matrix) -> Vector:
    spread = values.std(axis=0)
    return np.where(spread > CONSTANT * np.abs(values.mean(axis=0)), spread, 0.0)


@dataclass(frozen=True)
class Standardiser:
    """Gives each column mean 0 and variance 1."""

    centre: Vector
    spread: Vector

    @classmethod
    def fit(cls, values: Matrix, constant_spread: float = np.inf) -> Self:
        """By default a constant column becomes 0 whatever its later values: it taught nothing."""
        spread = spread_of(values)
        # The mean of equal numbers may differ from them by rounding; one of them does not.
        varies = spread > 0
        centre = np.where(varies, values.mean(axis=0), values[0])
        return cls(centre, np.where(varies, spread, constant_spread))

    def apply(self, values: Matrix) -> Matrix:
        return (values - self.centre) / self.spread

    def undo(self, values: Matrix) -> Matrix:
        return values * self.spread + self.centre


def for_kernel(x: Matrix, sources: Matrix) -> Standardiser:
    """Of features beside sources. A feature's unit lies between its deviation and its range.

    By its deviation alone, a column that is rarely set would put its few rows far from all others.
    """
    z = Standardiser.fit(np.c_[x, sources])
    stretch = np.sqrt(np.ptp(z.apply(np.c_[x, sources])[:, : x.shape[1]], axis=0))
    if stretch.any():
        stretch *= np.sqrt(np.mean(stretch[stretch > 0] ** -2))
    stretch = np.r_[np.where(stretch > 0, stretch, 1), np.ones(sources.shape[1])]
    return Standardiser(z.centre, z.spread * stretch)
