"""Whether a table's rows are many and alike enough to hide in its moments."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from app.errors import Invalid, listed, quoted
from app.methods.arrays import Indices, Matrix, Vector
from app.methods.moments import Labelled, Tally
from app.methods.repeats import NO_ID
from app.methods.spaces import Space
from app.methods.summary import FEWEST_SAMPLES, varies
from app.tables.sheet import cell

# Counting stops here, so that memory does not grow with the rows.
MOST_COUNTED = 20_000
# With this share of a column's variance, a row could be read off that column's covariances.
DOMINANT = 0.9
# With this leverage, a sample has one of the kept directions to itself.
ALONE = 0.99


Sample = bytes | int
"""A digest of a row, or of its id."""


@dataclass(frozen=True)
class Run:
    """Some rows, whose last column is the target."""

    rows: Matrix
    positions: Indices
    ids: Indices | None

    @cached_property
    def digests(self) -> list[bytes]:
        return [hashlib.blake2b(row.tobytes(), digest_size=8).digest() for row in self.rows + 0.0]

    @cached_property
    def samples(self) -> list[Sample]:
        ids = [NO_ID] * len(self.rows) if self.ids is None else self.ids.tolist()
        return [row if id_ == NO_ID else id_ for row, id_ in zip(self.digests, ids, strict=True)]


class Census:
    def __init__(self, names: list[str]) -> None:
        """The last is the target's."""
        self._names = names
        self._rows, self._samples = set[bytes](), Counter[Sample]()
        self._ends = np.full((2, len(names)), -np.inf)
        """Each column's greatest value, and that of its negative."""
        self._end_rows = np.zeros(self._ends.shape, int)

    def add(self, run: Run, prepared: Matrix) -> None:
        signed = prepared, -prepared
        for end, end_rows, values in zip(self._ends, self._end_rows, signed, strict=True):
            further = values.max(axis=0) > end
            end_rows[further] = run.positions[values.argmax(axis=0)][further]
            np.maximum(end, values.max(axis=0), out=end)
        for row, sample in zip(run.digests, run.samples, strict=True):
            if len(self._rows) < MOST_COUNTED:
                self._rows.add(row)
            if sample in self._samples or len(self._samples) < MOST_COUNTED:
                self._samples[sample] += 1

    @property
    def samples(self) -> int:
        """Equal rows are one sample, and so are rows with one id."""
        return min(len(self._rows), len(self._samples))

    def distinct_rows(self, tally: Tally) -> int:
        return len(self._rows) if len(self._rows) < MOST_COUNTED else tally.count

    def require_disguised(self, tally: Tally, group: str | None) -> None:
        if self.samples < FEWEST_SAMPLES:
            repeats = f", of {self.samples} samples" if self.samples < tally.count else ""
            if group and len(self._samples) < len(self._rows):
                repeats += f" by the column {quoted(group)} (--exclude it if it is no sample's id)"
            raise Invalid(
                "too_few_rows",
                f"{tally.count} rows have a target{repeats}. A summary of fewer than "
                f"{FEWEST_SAMPLES} would give them away.",
            )
        live = varies(tally)
        if not (live[-1] and live[:-1].any()):
            what = "No column" if live[-1] else f"The target {quoted(self._names[-1])} never"
            raise Invalid("constant_column", f"{what} varies, so there is nothing to learn.")
        distances = self._ends - [tally.mean, -tally.mean]
        shares = distances**2 / np.where(live, tally.squares, np.inf)
        end, at = np.unravel_index(shares.argmax(), shares.shape)
        if shares[end, at] > DOMINANT:
            where = cell(int(self._end_rows[end, at]), self._names[at])
            raise Invalid(
                "exposed_row",
                f"{where} holds {shares[end, at]:.0%} of that column's variance, so a summary "
                "would give the row away. Correct or remove the row, or --exclude the column.",
            )

    def require_company(self, runs: Iterable[Run], space: Space, moments: Labelled) -> None:
        """A sample that alone breaks a rule among the columns could be read off the covariances."""
        whitener = np.linalg.pinv(moments.factor) / np.sqrt(moments.count)
        replicated: dict[Sample, tuple[int, Vector]] = {}
        alone = []

        def weigh(position: int, total: Vector, size: int) -> None:
            if total @ total / size > ALONE * (1 - size / moments.count):
                alone.append(position + 1)

        for run in runs:
            scores = (space.apply(run.rows[:, :-1]) - moments.mean) @ whitener
            for position, sample, score in zip(run.positions, run.samples, scores, strict=True):
                if self._samples[sample] > 1:
                    first, total = replicated.get(sample, (position, 0 * score))
                    replicated[sample] = first, total + score
                else:
                    weigh(position, score, 1)
        for sample, (first, total) in replicated.items():
            weigh(first, total, self._samples[sample])
        if alone:
            raise Invalid(
                "exposed_row",
                f"Row {listed(list(map(str, sorted(alone))), str)}: each differs from all other "
                "samples in a way of its own, so a summary would give it away. Remove such rows, "
                "or --exclude the columns that single them out.",
            )
