"""Taking the sources' predictions to one number in the target's units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.methods.arrays import Matrix, Vector
from app.methods.scaling import spread_of
from app.methods.weights import convex_weights


@dataclass(frozen=True)
class SourceScale:
    slopes: Vector
    intercept: float

    @classmethod
    def fit(cls, sources: Matrix, y: Vector, *, rescale: bool) -> Self:
        """The weighted mean that is closest to `y`, of the sources each in its own best form."""
        slopes, intercepts = np.transpose([_form(s, y) if rescale else (1, 0) for s in sources.T])
        shares = convex_weights(sources * slopes + intercepts - y[:, None])
        return cls(shares * slopes, float(shares @ intercepts))

    def apply(self, sources: Matrix) -> Vector:
        return sources @ self.slopes + self.intercept


def _form(source: Vector, y: Vector) -> tuple[float, float]:
    """The source as it is, or with the target's mean, spread and sign: whichever is closer."""
    spread = float(spread_of(source))
    sign = -1 if (source - source.mean()) @ (y - y.mean()) < 0 else 1
    slope = sign * float(spread_of(y)) / spread if spread else 0.0
    forms = (1.0, 0.0), (slope, float(y.mean() - slope * source.mean()))
    return min(forms, key=lambda form: np.mean((form[0] * source + form[1] - y) ** 2))
