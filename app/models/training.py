"""What a transferred model keeps of its labelled rows: the blob `arrays`."""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from app.methods.arrays import Indices, Matrix, Vector
from app.methods.guard import Guard
from app.methods.kernel import Kernel
from app.storage.blobs import pack_arrays, unpack_arrays

PARTS = {"guard": Guard, "kernel": Kernel}


@dataclass(frozen=True)
class Training:
    rows: Matrix
    """In the manifest's `columns`."""
    target: Vector
    positions: Indices
    """Where each row stood in the table that brought it."""
    labels: Indices
    """Digests of the column that groups the rows."""
    groups: Indices
    folds: Indices
    sources: Matrix
    """As the guard leaves them."""
    residuals: Vector
    """Held out."""
    guard: Guard | None = None
    kernel: Kernel | None = None

    def pack(self) -> bytes:
        arrays = {name: value for name, value in vars(self).items() if name not in PARTS}
        for name in PARTS:
            if part := getattr(self, name):
                arrays |= {f"{name}.{field}": value for field, value in vars(part).items()}
        return pack_arrays(**arrays)

    @classmethod
    def unpack(cls, content: bytes) -> Self:
        arrays: dict[str, Any] = dict(unpack_arrays(content))
        for name, part in PARTS.items():
            if f"{name}.{fields(part)[0].name}" in arrays:
                arrays[name] = part(*(arrays.pop(f"{name}.{each.name}") for each in fields(part)))
        # These are optional, for rows that are independent and have no labels.
        each = np.arange(len(arrays["target"]))
        arrays = {"positions": each, "labels": 0 * each, "groups": each} | arrays
        return cls(**arrays)
