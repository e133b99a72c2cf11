"""People's answers, and their layout as arrays that take many people at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.methods.arrays import Indices, Matrix

Array = NDArray[np.float64]
"""Its shape is given where it is used."""
Terms = Callable[[Matrix], Matrix]

BATCH_CELLS = 1_000_000


@dataclass(frozen=True)
class Batch:
    """P people, padded to Q answers that each rejected A alternatives, in D terms."""

    gaps: Array
    """(P, Q, A, D): φ(rejected) − φ(chosen)."""
    padding: Array
    """(P, Q, A): 0, or −∞ where there is no alternative."""

    def __getitem__(self, answers: slice) -> Self:
        return type(self)(self.gaps[:, answers], self.padding[:, answers])


@dataclass(frozen=True)
class Answers:
    """Each person's stand together, in the order in which they were given."""

    rows: Matrix
    """The features of every alternative, one answer after another."""
    sizes: Indices
    """How many alternatives each answer had."""
    chosen: Indices
    """Its position among them."""
    people: Indices
    """Whose it is, as a number that never falls."""

    def take(self, which: NDArray[np.bool_]) -> Self:
        rows = self.rows[np.repeat(which, self.sizes)]
        return type(self)(rows, self.sizes[which], self.chosen[which], self.people[which])

    @property
    def turns(self) -> Indices:
        """How many answers its person had given before each."""
        return np.arange(len(self.people)) - np.searchsorted(self.people, self.people)

    def batches(self, basis: Terms) -> list[Batch]:
        """People of like size share one, so that little of it is padding."""
        _, firsts, counts = np.unique(self.people, return_index=True, return_counts=True)
        widths = np.maximum.reduceat(self.sizes, firsts)
        shapes = np.c_[np.ceil(2 * np.log2(counts)), widths]
        kinds = np.unique(shapes, axis=0, return_inverse=True)[1]
        terms, batches = basis(self.rows[:1]).shape[1], []
        for kind in range(kinds.max() + 1):
            alike = np.flatnonzero(kinds == kind)
            cells = terms * max(terms, counts[alike].max() * widths[alike[0]])
            parts = min(-(-len(alike) * cells // BATCH_CELLS), len(alike))
            batches += [
                self._batch(basis, firsts[p], counts[p]) for p in np.array_split(alike, parts)
            ]
        return batches

    def _batch(self, basis: Terms, firsts: Indices, counts: Indices) -> Batch:
        turns = np.arange(counts.max())
        is_asked = turns < counts[:, None]
        answers = (firsts[:, None] + turns * is_asked)[..., None]
        sizes, chosen = self.sizes[answers], self.chosen[answers]
        others = np.arange(sizes.max() - 1)
        others = others + (others >= chosen)
        is_real = is_asked[..., None] & (others < sizes)
        places = np.concatenate([chosen, np.where(is_real, others, chosen)], axis=-1)
        places += (np.cumsum(self.sizes) - self.sizes)[answers]
        terms = basis(self.rows[places.ravel()]).reshape(*places.shape, -1)
        return Batch(terms[:, :, 1:] - terms[:, :, :1], np.where(is_real, 0, -np.inf))
