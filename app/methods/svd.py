"""The directions in which rows really vary."""

import numpy as np

from app.methods.arrays import Matrix, Vector


def compact_svd(x: Matrix) -> tuple[Matrix, Vector, Matrix]:
    """U, s and Vᵀ, without the singular values that are only rounding error."""
    u, s, vt = np.linalg.svd(x, full_matrices=False)
    rank = np.count_nonzero(s > s[0] * max(x.shape) * np.finfo(float).eps)
    return u[:, :rank], s[:rank], vt[:rank]
