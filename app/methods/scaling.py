"""The scalings that are fitted inside each fold: of features, target and source."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.methods.arrays import Matrix, Vector

# A spread this small beside the mean is rounding error, not signal.
CONSTANT = 1e-12


def _spread(values: Matrix) -> Vector:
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
        spread = _spread(values)
        # The mean of equal numbers may differ from them by rounding; one of them does not.
        varies = spread > 0
        centre = np.where(varies, values.mean(axis=0), values[0])
        return cls(centre, np.where(varies, spread, constant_spread))

    def apply(self, values: Matrix) -> Matrix:
        return (values - self.centre) / self.spread

    def undo(self, values: Matrix) -> Matrix:
        return values * self.spread + self.centre


@dataclass(frozen=True)
class SourceScale:
    """Takes a source's predictions to the target's units."""

    slope: float = 1.0
    intercept: float = 0.0

    @classmethod
    def fit(cls, source: Vector, y: Vector) -> Self:
        """The source as it is, or with the target's mean, spread and sign: whichever is closer."""
        spread = float(_spread(source))
        sign = -1 if (source - source.mean()) @ (y - y.mean()) < 0 else 1
        slope = sign * float(_spread(y)) / spread if spread else 0.0
        matched = cls(slope, float(y.mean() - slope * source.mean()))
        return min(cls(), matched, key=lambda scale: np.mean((scale.apply(source) - y) ** 2))

    def apply(self, source: Vector) -> Vector:
        return self.slope * source + self.intercept
