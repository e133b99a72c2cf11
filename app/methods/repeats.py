"""Finding rows again, though a spreadsheet may have rounded them."""

from collections import Counter, defaultdict

import numpy as np
from numpy.typing import NDArray

from app.methods.arrays import Indices, Matrix, Vector
from app.methods.scaling import Standardiser

Marks = NDArray[np.bool_]

NO_ID = 0
"""Stands for a blank id, or for a table without ids."""
# Relative differences below this come from writing a float as text.
EXACT = 1e-13
# Rounding by more than this share of a column's spread is not told from a new value.
COARSEST = 0.01
DISTANCES_AT_ONCE = 2_000_000


def _step(values: Matrix) -> Vector:
    """For each column, the greatest power of ten, up to 1, that its values are multiples of."""
    steps = np.zeros(values.shape[1])
    for decimals in range(15, -1, -1):
        fits = np.abs(values.round(decimals) - values) <= EXACT * np.abs(values)
        steps[fits.all(axis=0)] = 10.0**-decimals
    return steps


def rounding_of(values: Matrix) -> Matrix:
    """How far each may have been rounded, to its column's decimals or significant digits."""
    size = 10 ** np.floor(np.log10(np.maximum(np.abs(values), 1e-300)))
    some = slice(1000)  # Enough to show a column's format.
    step = np.maximum(_step(values[some]), size * _step(values[some] / size[some]))
    rounding: Matrix = step / 2 + EXACT * np.abs(values)
    return rounding


def _without_gaps(rows: Matrix, old: Matrix) -> list[Matrix]:
    """A missing value equals only another. It is filled, and marked in a column of its own."""
    gappy = np.isnan(rows).any(axis=0) | np.isnan(old).any(axis=0)
    fill = np.nan_to_num(np.fmax.reduce(old))
    return [np.c_[np.where(np.isnan(x), fill, x), np.isnan(x[:, gappy])] for x in (rows, old)]


def _pairs(rows: Matrix, old: Matrix) -> tuple[Indices, Indices, Indices]:
    """The pairs of a row and a kind of old row that agree, and each old row's kind."""
    from scipy.spatial import KDTree  # Slow to import, and predictions do without it.

    rows, old = _without_gaps(rows, old)
    distinct, kinds = np.unique(old, axis=0, return_inverse=True)
    ours, theirs = rounding_of(rows), rounding_of(distinct)
    most = COARSEST * old.std(axis=0) + 10 * EXACT * np.abs(old).max(axis=0) + 1e-150
    unit = np.minimum(most, np.maximum(ours.max(axis=0), theirs.max(axis=0)) + 1e-150)
    near = KDTree(distinct / unit).query_ball_point(rows / unit, 1.01, p=np.inf)
    i = np.repeat(np.arange(len(rows)), list(map(len, near)))
    j = np.concatenate(near).astype(int)
    agree = (np.abs(rows[i] - distinct[j]) <= np.maximum(ours[i], theirs[j])).all(axis=1)
    return i[agree], j[agree], kinds


def among(rows: Matrix, old: Matrix) -> Marks:
    return np.isin(np.arange(len(rows)), _pairs(rows, old)[0])


def beyond(rows: Matrix, ids: Indices, old: Matrix, old_ids: Indices) -> Marks:
    """Which rows are new. Each old row accounts for one, since replicates can be equal.

    Equal readings of samples with different ids are different rows.
    """
    i, j, kinds = _pairs(rows, old)
    left: dict[int, Counter[int]] = defaultdict(Counter)
    for kind, old_id in zip(kinds, old_ids, strict=True):
        left[kind][old_id] += 1
    new = np.ones(len(rows), dtype=bool)
    for row, kind in zip(i, j, strict=True):
        unused = left[kind]
        options = (ids[row], NO_ID) if ids[row] != NO_ID else unused
        if (
            new[row]
            and (old_id := next((one for one in options if one in unused), None)) is not None
        ):
            new[row] = False
            unused[old_id] -= 1
            if not unused[old_id]:
                del unused[old_id]
    return new


def same_measurements(x: Matrix, y: Vector, old_x: Matrix, old_y: Vector) -> Marks:
    """Which rows are old ones, even if their target has other units.

    New measurements at old settings may repeat a reading by chance, but only a few of them will.
    """
    i, j, kinds = _pairs(x, old_x)
    at_old = np.isin(np.arange(len(x)), i)
    rows, old_rows = np.c_[x, y], np.c_[old_x, old_y]
    same = among(rows, old_rows)
    if 2 * same.sum() >= at_old.sum() or 2 * among(old_rows, rows).sum() >= np.isin(kinds, j).sum():
        return same
    # Replicates are compared by their means.
    counts = np.bincount(j)
    ours = np.bincount(j, y[i])[counts > 0] / counts[counts > 0]
    theirs = (np.bincount(kinds, old_y) / np.bincount(kinds))[np.unique(j)]
    varied = len(ours) > 3 and np.ptp(ours) > 0 and np.ptp(theirs) > 0
    return at_old & bool(varied and np.corrcoef(ours, theirs)[0, 1] ** 2 > 1 - 1e-8)


def rescans(x: Matrix, y: Vector) -> Indices:
    """For each row, the first with its target that is nearer than any with another, or itself."""
    z, first = Standardiser.fit(x).apply(x), np.arange(len(y))
    _, kinds, counts = np.unique(y, return_inverse=True, return_counts=True)
    tied, sizes = np.flatnonzero(counts[kinds] > 1), np.vecdot(z, z)
    for at in np.array_split(tied, 1 + len(tied) * len(y) // DISTANCES_AT_ONCE):
        distances, same = sizes - 2 * z[at] @ z.T, y[at, None] == y
        near = same & (distances < np.where(same, np.inf, distances).min(axis=1, keepdims=True))
        first[at] = np.where(near.any(axis=1), near.argmax(axis=1), at)
    return first
