"""What a transferred model keeps of its labelled rows: the blob `arrays`."""

from collections import defaultdict
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Self

import numpy as np

from app.methods.arrays import Indices, Matrix, Vector
from app.methods.encoding import Encoding
from app.methods.guard import Guard
from app.methods.kernel import Kernel
from app.models.drift import Probe
from app.storage.npz import pack_arrays, unpack_arrays

PARTS = {"encoding": Encoding, "guard": Guard, "kernel": Kernel}


@dataclass(frozen=True)
class Training:
    rows: Matrix
    """In the manifest's `columns`."""
    target: Vector
    positions: Indices
    """Where each row stood in the table that brought it."""
    ids: Indices
    """Digests of the column that groups the rows."""
    groups: Indices
    folds: Indices
    sources: Matrix
    """As the guard leaves them."""
    residuals: Vector
    """Held out."""
    encoding: Encoding
    probes: dict[int, Probe]
    """By the position of a remote source."""
    guard: Guard | None = None
    kernel: Kernel | None = None

    @property
    def labelled(self) -> Matrix:
        """The rows, each with its target."""
        return np.column_stack([self.rows, self.target])

    def pack(self) -> bytes:
        """A part's arrays are named `part.field`, and a probe's part is its position."""
        values = vars(self) | {str(at): probe for at, probe in self.probes.items()}
        arrays: dict[str, Any] = {}
        for name, value in values.items():
            if is_dataclass(value):
                arrays |= {f"{name}.{f.name}": getattr(value, f.name) for f in fields(value)}
            elif name not in (*PARTS, "probes"):
                arrays[name] = value
        return pack_arrays(**arrays)

    @classmethod
    def unpack(cls, content: bytes) -> Self:
        parts: dict[str, dict[str, Any]] = defaultdict(dict)
        for key, array in unpack_arrays(content).items():
            part, _, field = key.rpartition(".")
            parts[part][field] = array
        own = parts.pop("")
        own |= {name: part(**parts.pop(name)) for name, part in PARTS.items() if name in parts}
        return cls(**own, probes={int(at): Probe(**arrays) for at, arrays in parts.items()})
