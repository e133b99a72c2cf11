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
    by_fold: Matrix | None = None
    """If the one source was itself fitted to these labels: its predictions when fitted without each
    fold, a row for each. `sources` then holds those that were held out."""

    def sources_without(self, test: Indices) -> Matrix:
        """For every row, and owing nothing to the labels of this fold."""
        return self.sources if self.by_fold is None else self.by_fold[self.folds[test[0]], :, None]
