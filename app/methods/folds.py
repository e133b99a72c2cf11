"""Which rows are held out together."""

from collections.abc import Iterator

import numpy as np

from app.methods.arrays import Indices


def assign_folds(groups: Indices, folds: int, seed: int) -> Indices:
    """Each row's fold. Groups, numbered from 0, stay whole, and the largest are dealt first."""
    sizes = np.bincount(groups)
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    filled, fold_of = np.zeros(min(folds, len(sizes)), int), np.empty(len(sizes), int)
    for group in np.lexsort([shuffled, -sizes]):
        fold_of[group] = emptiest = filled.argmin()
        filled[emptiest] += sizes[group]
    return fold_of[groups]


def splits(folds: Indices) -> Iterator[tuple[Indices, Indices]]:
    """The rows to fit and the rows to hold out, for each fold."""
    for fold in np.unique(folds):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
