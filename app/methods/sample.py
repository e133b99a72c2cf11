"""What every method is given."""

from dataclasses import dataclass

from app.methods.arrays import Indices, Matrix, Vector


@dataclass(frozen=True)
class Sample:
    """Labelled rows, with a column for each source's predictions."""

    x: Matrix
    y: Vector
    sources: Matrix
    folds: Indices
    groups: Indices
    """Rows with one number are not independent, and share a fold."""
