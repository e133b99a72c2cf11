"""Targets that look like slips of the pen, such as 999 or a lost decimal point."""

from collections.abc import Iterable

import numpy as np

from app.methods.arrays import Vector
from app.methods.sample import Sample

# A slip lies this many times the nearer rows' root mean square from the median, and this many
# times as far as the next row. A real tail thins out by degrees.
FAR, GAP = 12, 3
# At most this share of the rows can be slips, and one is not told among fewer rows than this.
MOST, FEWEST_ROWS = 0.2, 6
# A source shares an extreme if its own value there is this far out, by the same measure.
SHARED = 3


def without_slips(sample: Sample, held_out: Iterable[Vector]) -> Vector:
    """The target, with far values drawn in to the others' range if nothing bears them out.

    A process would else bend itself to such a value, by whatever feature sets its row apart.
    """
    y = sample.y
    deviation = np.abs(y - np.median(y))
    ordered = np.sort(deviation)
    nearer = np.sqrt(np.cumsum(ordered**2) / np.arange(1, len(y) + 1))[:-1]
    gaps = (ordered[1:] > np.maximum(FAR * nearer, GAP * ordered[:-1])) & (nearer > 0)
    gaps[: len(y) - 1 - int(MOST * len(y))] = False
    if len(y) < FEWEST_ROWS or not gaps.any():
        return y
    far = deviation > ordered[gaps.argmax()]

    out = np.abs(sample.sources - np.median(sample.sources, axis=0))
    by_source = (out > SHARED * np.sqrt(np.mean(out[~far] ** 2, axis=0))).any(axis=1)
    by_replicate = np.bincount(sample.groups, far)[sample.groups] > 1
    unexplained = min(np.sum((y - predictions)[far] ** 2) for predictions in held_out)
    if unexplained < np.sum(deviation[far] ** 2) / 2:
        return y
    return np.where(far & ~by_source & ~by_replicate, y.clip(y[~far].min(), y[~far].max()), y)
