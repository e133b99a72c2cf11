"""Samples for the methods, and fits that predict as the service would."""

import numpy as np

from app.methods.auto import auto, auto_grid
from app.methods.blend import RHOS, TAUS, blend
from app.methods.folds import assign_folds
from app.methods.sample import Sample


def sample_of(x, y, sources, groups=None):
    groups = np.arange(len(y)) if groups is None else groups
    return Sample(x, y, np.reshape(sources, (len(y), -1)), assign_folds(groups, 5, 0), groups)


def fit_auto(x, y, sources, groups=None, seed=0):
    grid = auto_grid(None, TAUS, RHOS, len(y))
    sample = sample_of(x, y, sources, groups)
    return auto(sample, grid, rescale=True, seed=seed, progress=lambda share: None)


def predict(found, x, sources):
    """The members' weighted average, each as a blend of its own."""
    x, sources = found.guard.apply(x, np.reshape(sources, (len(x), -1)))
    source = found.search.scale.apply(sources)
    return sum(
        m.weight
        * (blend(m.model.predict(x), source, m.rho) if m.cell else m.model.predict(x, sources))
        for m in found.members
    )
