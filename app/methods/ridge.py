"""Ridge regression for many targets and penalties from one singular value decomposition."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Matrix
from app.methods.learner import Layers, Learner
from app.methods.svd import compact_svd

ALPHAS = np.logspace(-3, 4, 15)


class Ridge(Learner, frozen=True):
    """Minimises |z − Xw − b|² + α|w|². Without `alpha`, leave-one-out error chooses it."""

    name: Literal["ridge"] = "ridge"
    alpha: float | None = Field(None, ge=0)

    def fit(self, x: Matrix, targets: Matrix, seed: int) -> Iterator[Layers]:
        centre = x.mean(axis=0)
        u, s, vt = compact_svd(x - centre)

        # The smoother is S = 11ᵀ/n + U·diag(shrinkage)·Uᵀ, and leaving row i out turns its
        # residual r into r / (1 − Sᵢᵢ).
        shrinkage = s**2 / (s**2 + ALPHAS[:, None])
        leverage = 1 / len(x) + shrinkage @ u.T**2
        for z in targets:
            centred = z - z.mean()
            projected = centred @ u
            alpha = self.alpha
            if alpha is None:
                left_out = (centred - (shrinkage * projected) @ u.T) / (1 - leverage)
                alpha = ALPHAS[np.argmin((left_out**2).sum(axis=1))]
            weights = (s / (s**2 + alpha) * projected) @ vt
            yield Layers([weights[:, None]], [np.array([z.mean() - centre @ weights])])
