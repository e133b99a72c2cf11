"""Finding rows again, though a spreadsheet may have cut their last digits."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from app.methods.arrays import Matrix, Vector

# About ten decimal digits.
BITS = 33


def _keys(rows: Matrix) -> list[bytes]:
    fraction, exponent = np.frexp(rows)
    rounded = np.ldexp(np.round(np.ldexp(fraction, BITS)), exponent - BITS) + 0.0  # No −0.
    return [row.tobytes() for row in rounded]


def among(rows: Matrix, others: Matrix) -> NDArray[np.bool_]:
    known = set(_keys(others))
    return np.array([key in known for key in _keys(rows)], dtype=bool)


def beyond(rows: Matrix, stored: Matrix) -> NDArray[np.bool_]:
    """Which rows are new. Each stored row accounts for one, since replicates can be equal."""
    left, new = Counter(_keys(stored)), []
    for key in _keys(rows):
        left[key] -= 1
        new.append(left[key] < 0)
    return np.array(new, dtype=bool)


def same_measurements(x: Matrix, y: Vector, old_x: Matrix, old_y: Vector) -> NDArray[np.bool_]:
    """Which rows are old ones, even if their target has other units.

    New measurements at old settings may repeat a reading by chance, but only a few of them will.
    """
    old = dict(zip(_keys(old_x), old_y, strict=True))
    at_old = among(x, old_x)
    rows, old_rows = np.c_[x, y], np.c_[old_x, old_y]
    same = among(rows, old_rows)
    if 2 * same.sum() >= at_old.sum() or 2 * among(old_rows, rows).sum() >= among(old_x, x).sum():
        return same
    pairs = np.array([y[at_old], [old[key] for key in _keys(x[at_old])]])
    converted = at_old.sum() > 3 and np.ptp(pairs, axis=1).all() and np.corrcoef(pairs)[0, 1] ** 2
    return at_old & bool(converted > 1 - 1e-8)
