"""Names for array types. A matrix has a row for each sample."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]

# Sums of squares of larger numbers could overflow.
LARGEST = 1e100
