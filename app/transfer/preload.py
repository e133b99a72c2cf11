"""Imported once by the server that the worker's children fork from, so that each starts warm."""

import gc

import numpy as np

from app.methods.forest import Forest
from app.transfer import task  # noqa: F401

# numba compiles the forest, or reads it from its cache, at first use.
_x = np.eye(3)
next(Forest().fit(_x, _x, 0)).predict(_x)

# A child that collected these objects would first have to copy their pages.
gc.freeze()
