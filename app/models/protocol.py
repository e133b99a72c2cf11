"""What every kind of model is."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from app.errors import Invalid
from app.methods.arrays import LARGEST, Indices, Matrix, Vector
from app.models.manifest import Manifest
from app.models.references import Reference


class Model(Protocol):
    async def predict(self, rows: Matrix) -> Vector:
        """One number for each row. The rows hold the manifest's columns, in order."""
        ...


@dataclass(frozen=True)
class Loaded:
    reference: Reference
    manifest: Manifest
    model: Model
    sources: list["Loaded"]


def check_predictions(predictions: Vector, positions: Indices, model: str) -> None:
    """`positions` says where each row stood in the user's table."""
    usable = np.abs(predictions) <= LARGEST
    if np.count_nonzero(usable) < len(usable):
        row = usable.argmin()
        raise Invalid(
            "unusable_prediction",
            f"For row {positions[row] + 1}, {model} gives {predictions[row]:g}. "
            "Check that the row's values are in the units and range that the model expects.",
        )
