"""A domain's count, mean and leading covariance: all that calibration transfer needs of it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.methods.arrays import Matrix, Vector

# A direction with less than this share of the first one's variance is rounding error.
NEGLIGIBLE = 1e-13
# As multiples of the total variance.
PENALTIES = np.logspace(-9, 4, 53)


@dataclass(frozen=True)
class Moments:
    count: int
    mean: Vector
    factor: Matrix
    """A row for each direction. The covariance along them is factorᵀ·factor."""
    rest: float
    """The variance in all other directions."""

    @property
    def variance(self) -> float:
        return float((self.factor**2).sum()) + self.rest

    def along(self, axes: Matrix) -> Self:
        """In the coordinates rows·axes."""
        return replace(self, mean=self.mean @ axes, factor=self.factor @ axes)


@dataclass(frozen=True)
class Labelled(Moments):
    target_mean: float
    target_variance: float
    response: Vector
    """The covariance of the rows with the target is factorᵀ·response."""
    penalty: float
    """The α of ridge regression that has most evidence."""

    def stretched(self, by: Vector) -> Self:
        """With each column multiplied."""
        moved = replace(self, mean=self.mean * by, factor=self.factor * by)
        growth = float((moved.factor**2).sum() / (self.factor**2).sum())
        return replace(moved, rest=self.rest * growth, penalty=self.penalty * growth)


def principal(root: Matrix) -> tuple[Vector, Matrix]:
    """The eigenvalues of rootᵀ·root, falling, and its eigenvectors as rows."""
    if 2 * len(root) > root.shape[1] > 500:
        return _eigen(root.T @ root)
    _, sizes, directions = np.linalg.svd(root, full_matrices=False)
    return _significant(sizes**2, directions)


def _eigen(scatter: Matrix) -> tuple[Vector, Matrix]:
    values, vectors = np.linalg.eigh(scatter)
    return _significant(values[::-1], vectors.T[::-1])


def _significant(values: Vector, directions: Matrix) -> tuple[Vector, Matrix]:
    count = np.count_nonzero(values > NEGLIGIBLE * values.max(initial=0))
    return values[:count], directions[:count] * signs(directions[:count].T)[:, None]


def signs(axes: Matrix) -> Vector:
    """Those that make each column's largest entry positive, so that row order cannot flip it."""
    if not axes.size:
        return np.ones(axes.shape[1])
    return np.where(axes.max(axis=0) >= -axes.min(axis=0), 1.0, -1.0)


def moments_of(rows: Matrix, most: int) -> Moments:
    """With at most `most` directions."""
    mean = rows.mean(axis=0)
    values, directions = principal((rows - mean) / np.sqrt(len(rows)))
    factor = np.sqrt(values[:most, None]) * directions[:most]
    return Moments(len(rows), mean, factor, float(values[most:].sum()))


class Tally:
    """Sums over labelled rows, added a run at a time. The last column is the target.

    It holds fewer rows than there are columns, or else their scatter.
    """

    def __init__(self, width: int) -> None:
        self.count = 0
        self.mean, self.squares, self._with_target = np.zeros((3, width))
        self.with_next = np.zeros(width - 1)
        """The scatter of each column with the one after it."""
        self._waiting: list[Matrix] = []
        self._scatter: Matrix | None = None

    def add(self, rows: Matrix) -> None:
        total, step = self.count + len(rows), rows.mean(axis=0) - self.mean
        # The last row makes up for the move of the mean (Chan et al. 1979).
        root = np.vstack([rows - rows.mean(axis=0), step * np.sqrt(self.count * len(rows) / total)])
        self.count, self.mean = total, self.mean + step * len(rows) / total
        self.squares += np.einsum("ij,ij->j", root, root)
        self.with_next += np.einsum("ij,ij->j", root[:, :-1], root[:, 1:])
        self._with_target += root[:, -1] @ root
        self._waiting.append(root[:, :-1])
        if 2 * sum(map(len, self._waiting)) > len(self.mean):
            self._absorb()

    def _absorb(self) -> Matrix:
        if self._scatter is None:
            self._scatter = np.zeros((len(self.with_next),) * 2)
        if self._waiting:
            root, self._waiting = np.vstack(self._waiting), []
            self._scatter += root.T @ root
        return self._scatter

    def condensed(self, most: int, scale: Vector, distinct: int) -> Labelled:
        """Of the columns over `scale`, along at most `most` of their principal directions.

        Half are those of most variance, and the others those that say most about the target. Any
        direction that was bent towards the target would let the labels be solved for.
        """
        if self._scatter is None:
            values, directions = principal(np.vstack(self._waiting) / scale)
        else:
            values, directions = _eigen(self._absorb() / scale / scale[:, None])
        cross, squares = directions @ (self._with_target[:-1] / scale), self.squares[-1]
        penalty = _likeliest_penalty(values, cross, squares, distinct)
        merit = cross**2 / (values + penalty)
        merit[: -(-most // 2)] = np.inf
        kept = np.sort(np.argsort(-merit, kind="stable")[:most])
        spreads = np.sqrt(values[kept] / self.count)
        return Labelled(
            count=self.count,
            mean=self.mean[:-1] / scale,
            factor=spreads[:, None] * directions[kept],
            rest=float(np.delete(values, kept).sum() / self.count),
            target_mean=float(self.mean[-1]),
            target_variance=float(squares / self.count),
            response=cross[kept] / self.count / spreads,
            penalty=penalty,
        )


def _likeliest_penalty(values: Vector, cross: Vector, squares: float, count: int) -> float:
    """By the marginal likelihood, with the noise at its best value."""
    penalties = PENALTIES[:, None] * values.sum() / count
    unexplained = 1 - (cross / (values + penalties) * (cross / squares)).sum(axis=1)
    cost = (count - 1) * np.log(np.maximum(unexplained, NEGLIGIBLE))
    return float(penalties[np.argmin(cost + np.log1p(values / penalties).sum(axis=1)), 0])
