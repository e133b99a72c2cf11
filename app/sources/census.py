"""Whether a table's rows are many and alike enough to hide in its moments."""

import hashlib

import numpy as np

from app.errors import Invalid, quoted
from app.methods.arrays import Indices, Matrix
from app.methods.moments import Tally
from app.methods.repeats import NO_LABEL
from app.methods.summary import FEWEST_SAMPLES, varies
from app.tables.sheet import cell

# Counting stops here, so that memory does not grow with the rows.
MOST_COUNTED = 20_000
# With this share of a column's variance, a row could be read off that column's covariances.
DOMINANT = 0.9


class Census:
    def __init__(self, names: list[str]) -> None:
        """The last is the target's."""
        self._names = names
        self._rows, self._samples = set[bytes](), set[bytes | int]()
        self._ends = np.full((2, len(names)), -np.inf)
        """Each column's greatest value, and that of its negative."""
        self._end_rows = np.zeros(self._ends.shape, int)

    def add(self, rows: Matrix, positions: Indices, ids: Indices | None) -> None:
        for end, end_rows, values in zip(self._ends, self._end_rows, (rows, -rows), strict=True):
            further = values.max(axis=0) > end
            end_rows[further] = positions[values.argmax(axis=0)][further]
            np.maximum(end, values.max(axis=0), out=end)
        for at, row in enumerate(rows):
            if len(self._samples) >= MOST_COUNTED:
                break
            digest = hashlib.blake2b((row + 0.0).tobytes(), digest_size=8).digest()
            if len(self._rows) < MOST_COUNTED:
                self._rows.add(digest)
            self._samples.add(digest if ids is None or ids[at] == NO_LABEL else int(ids[at]))

    @property
    def samples(self) -> int:
        """Equal rows are one sample, and so are rows with one id."""
        return min(len(self._rows), len(self._samples))

    def distinct_rows(self, tally: Tally) -> int:
        return len(self._rows) if len(self._rows) < MOST_COUNTED else tally.count

    def require_disguised(self, tally: Tally) -> None:
        if self.samples < FEWEST_SAMPLES:
            repeats = f", of {self.samples} samples" if self.samples < tally.count else ""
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
