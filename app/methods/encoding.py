"""From rows with categories and missing values to the complete numbers that learners read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from app.methods.arrays import Indices, Matrix, Vector

# A category that occurs once teaches nothing that can be tested, and rare ones only add noise.
FEWEST_ROWS, MOST_LEVELS = 2, 30


@dataclass(frozen=True)
class Encoding:
    """Each field has a value for each encoded column. Fitting it does not look at the target."""

    column: Indices
    level: Vector
    """The category that it marks with a 1, or NaN if it is a number."""
    fill: Vector
    """What a missing value becomes: a number's median, or a category's share."""

    @classmethod
    def fit(cls, rows: Matrix, features: Mapping[int, bool]) -> Self:
        """`features` maps a position in `rows` to whether that column is a category."""
        # Sorting puts NaN last.
        ordered = np.sort(rows, axis=0)
        counts = np.count_nonzero(~np.isnan(rows), axis=0)
        parts = []
        middles = np.take_along_axis(ordered, np.array([(counts - 1) // 2, counts // 2]), axis=0)
        medians = np.nan_to_num(middles.mean(axis=0))
        for at, is_category in features.items():
            if not is_category:
                parts.append((at, np.nan, medians[at]))
                continue
            seen = ordered[: counts[at], at]
            shares = [(at, level, np.mean(seen == level)) for level in common_levels(seen)]
            parts += shares or [(at, -1, 0.0)]
        column, level, fill = np.array(parts, dtype=float).T
        return cls(column.astype(int), level, fill)

    @cached_property
    def _marks(self) -> Indices:
        return np.flatnonzero(~np.isnan(self.level))

    def apply(self, rows: Matrix) -> Matrix:
        x = rows[:, self.column]
        missing = np.isnan(x)
        if len(self._marks):
            x[:, self._marks] = x[:, self._marks] == self.level[self._marks]
        np.copyto(x, self.fill, where=missing)
        return x


def common_levels(codes: Vector) -> Vector:
    levels, counts = np.unique(codes, return_counts=True)
    most = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
    return np.sort(levels[most[counts[most] >= FEWEST_ROWS]])


def typical_rows(rows: Matrix, count: int) -> Matrix:
    """Made-up rows that run through each column's quantiles, in an order of its own."""
    rng, typical = np.random.default_rng(0), np.full((count, rows.shape[1]), np.nan)
    for at, column in enumerate(rows.T):
        if len(seen := np.sort(column[~np.isnan(column)])):
            ranks = (rng.permutation(count) + 0.5) / count
            typical[:, at] = seen[(ranks * len(seen)).astype(int)]
    return typical
