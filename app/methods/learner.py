"""What the search asks of a base learner, and the forms that a fitted one takes."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from app.methods.arrays import Indices, Matrix, Vector


@dataclass(frozen=True)
class Layers:
    """Affine maps with a ReLU between each two. A single one is a linear model."""

    weights: list[Matrix]
    biases: list[Vector]

    def predict(self, x: Matrix) -> Vector:
        for weights, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            x = np.maximum(x @ weights + bias, 0)
        return (x @ self.weights[-1] + self.biases[-1])[:, 0]


@dataclass(frozen=True)
class Trees:
    """The mean of several trees, whose nodes share these arrays. A leaf's `left` is negative."""

    roots: Indices
    feature: Indices
    threshold: Vector
    left: Indices
    right: Indices
    value: Vector

    def predict(self, x: Matrix) -> Vector:
        from app.methods import cart  # Loads numba, which the API does without.

        nodes = self.feature, self.threshold, self.left, self.right, self.value
        return cart.predict(np.ascontiguousarray(x), self.roots, *nodes)


Fitted = Layers | Trees


class Learner(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A base learner. Its fields are the settings that users may give."""

    name: str

    @abstractmethod
    def fit(self, x: Matrix, targets: Matrix, seed: int) -> Iterator[Fitted]:
        """Fit standardised `x` (n, p) to each row of `targets` (k, n), sharing what work can be.

        Each fit is the one that its target would get alone.
        """
