"""Breiman's random forest."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from app.methods.arrays import Matrix
from app.methods.learner import Learner, Trees


class Forest(Learner, frozen=True):
    """Trees on bootstrap samples, each split chosen among a random share of the features."""

    name: Literal["forest"] = "forest"
    n_estimators: int = Field(50, ge=1, le=2000)
    max_features: float = Field(1 / 3, gt=0, le=1)
    min_samples_leaf: int = Field(1, ge=1, le=1_000_000)
    max_depth: int | None = Field(None, ge=1, le=1_000_000)

    def fit(self, x: Matrix, targets: Matrix, seed: int) -> Iterator[Trees]:
        from app.methods import cart  # Loads numba, which the API does without.

        rows, features = x.shape
        columns = np.ascontiguousarray(x.T)
        order = np.argsort(columns, kind="stable").astype(np.uint32)
        # Every target gets the same samples, so that chance differs little from one τ to the next.
        draws = np.random.default_rng(seed).integers(rows, size=(self.n_estimators, rows))
        counts = np.array([np.bincount(drawn, minlength=rows) for drawn in draws], dtype=float)
        tried = max(1, int(self.max_features * features))
        limits = tried, self.min_samples_leaf, self.max_depth or rows
        for z in np.ascontiguousarray(targets):
            rng = np.random.default_rng([seed, 1])
            yield Trees(*cart.grow(columns, order, z, counts, *limits, rng))
