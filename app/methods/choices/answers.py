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

BATCH_CELLS = 2_000_000


def node_count(others: int) -> int:
    """At how many points the doubt about that many gaps is averaged."""
    return max(16, 4 * others)


@dataclass(frozen=True)
class Block:
    """P people, padded to Q answers that each rejected A alternatives, in D terms."""

    gaps: Array
    """(P, Q, A, D): φ(rejected) − φ(chosen)."""
    padding: Array
    """(P, Q, A): 0, or −∞ where there is no alternative."""

    def __getitem__(self, answers: slice) -> Self:
        return type(self)(self.gaps[:, answers], self.padding[:, answers])


Batch = list[Block]
"""All answers of the same people. Wide questions stand apart, or all would be padded to them."""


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

    def batches(self, basis: Terms, *, is_parted: bool = True) -> list[Batch]:
        """People of like size share one. Unless `is_parted`, it is one block, in their order."""
        _, owners = np.unique(self.people, return_inverse=True)
        classes = np.ceil(np.log2(self.sizes - 1)).astype(int)
        counts = np.zeros((owners[-1] + 1, classes.max() + 1))
        np.add.at(counts, (owners, classes), 1)
        kinds = np.unique(np.ceil(2 * np.log2(counts + 0.5)), axis=0, return_inverse=True)[1]
        terms, starts = basis(self.rows[:1]).shape[1], np.cumsum(self.sizes) - self.sizes
        cells = np.bincount(owners, self.sizes * (terms + 4 * self.sizes + 16)) + terms**2
        batches = []
        for kind in range(kinds.max() + 1):
            alike = np.flatnonzero(kinds == kind)
            parts = min(int(cells[alike].sum() // BATCH_CELLS) + 1, len(alike))
            for some in np.array_split(alike, parts):
                theirs = np.flatnonzero(np.isin(owners, some))
                blocks = (theirs[classes[theirs] == one] for one in np.unique(classes[theirs]))
                batches.append(
                    [self._block(basis, starts, one) for one in (blocks if is_parted else [theirs])]
                )
        return batches

    def _block(self, basis: Terms, starts: Indices, which: Indices) -> Block:
        _, firsts, counts = np.unique(self.people[which], return_index=True, return_counts=True)
        turns = np.arange(counts.max())
        is_asked = turns < counts[:, None]
        answers = which[firsts[:, None] + turns * is_asked][..., None]
        sizes, chosen = self.sizes[answers], self.chosen[answers]
        others = np.arange(sizes.max() - 1)
        others = others + (others >= chosen)
        is_real = is_asked[..., None] & (others < sizes)
        places = starts[answers] + np.concatenate([chosen, np.where(is_real, others, chosen)], -1)
        terms = basis(self.rows[places.ravel()]).reshape(*places.shape, -1)
        return Block(terms[:, :, 1:] - terms[:, :, :1], np.where(is_real, 0, -np.inf))
