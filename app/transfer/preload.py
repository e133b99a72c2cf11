"""Imported once by the server that the worker's children fork from, so that each starts warm."""

import gc

import numpy as np

from app.methods.auto import auto, auto_grid
from app.methods.sample import Sample
from app.transfer import task  # noqa: F401

# numba compiles its loops, or reads them from its cache, at first use.
_x, _rows = np.random.default_rng(0).normal(size=(6, 4)), np.arange(6)
_sample = Sample(_x[:, :2], _x[:, 2], _x[:, 3:], _rows % 2, _rows)
auto(_sample, auto_grid(None, [0], [0], 6), rescale=True, seed=0, progress=lambda share: None)

# A child that collected these objects would first have to copy their pages.
gc.freeze()
