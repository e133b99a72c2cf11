"""What every reader gives: the wanted columns as numbers, and a way to name a cell."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from app.errors import Invalid, quoted
from app.methods.arrays import LARGEST, Indices, Matrix
from app.settings import Settings


def cell(row: int, column: str) -> str:
    """Rows are counted from 1, below the header."""
    return f"Row {row + 1}, column {quoted(column)}"


def not_a_number(row: int, column: str, value: object) -> Invalid:
    return Invalid("not_a_number", f"{cell(row, column)}: {quoted(value)} is not a number.")


def no_rows() -> Invalid:
    return Invalid("empty_table", "The table has no rows.")


def check_size(count: int, things: str, limit: str, settings: Settings) -> None:
    if count > getattr(settings, limit):
        raise Invalid(
            f"too_many_{things}",
            f"The table has {count:,} {things}, and the limit is {settings.limit(limit)}.",
        )


@dataclass(frozen=True)
class Numbers:
    names: Sequence[str]
    values: Matrix
    """An empty cell is NaN."""
    positions: Indices
    """Where each row stood in the user's table."""

    def take(self, rows: NDArray[np.bool_]) -> "Numbers":
        return Numbers(self.names, self.values[rows], self.positions[rows])

    def complete(self, largest: float = np.finfo(float).max) -> Matrix:
        """The values, provided that none is missing or past `largest`."""
        usable = np.abs(self.values) <= largest
        if usable.all():
            return self.values
        row, column = divmod(int(usable.argmin()), len(self.names))
        where, value = cell(self.positions[row], self.names[column]), self.values[row, column]
        if np.isnan(value):
            raise Invalid("missing_value", f"{where} has no value. Fill it in, or remove the row.")
        fault = "infinite" if np.isinf(value) else f"{value:g}, too large to compute with"
        raise Invalid("not_finite", f"{where} is {fault}. Correct it, or remove the row.")

    def refuse_totals(self) -> None:
        """A spreadsheet's row of totals would be fitted as one enormous measurement."""
        values = np.nan_to_num(self.values, posinf=0, neginf=0).clip(-LARGEST, LARGEST)
        # It is among the last few, since a row of means may follow it.
        for row in range(max(4, len(values) - 3), len(values)):
            # Totals are often shown rounded. In a doubling series, every row is about the sum.
            is_sum = np.allclose(values[row], values[:row].sum(axis=0), rtol=1e-2, atol=0)
            doubles = np.allclose(values[row], 2 * values[row - 1], rtol=0.1, atol=0)
            if is_sum and values[row, -1] != 0 and not doubles:
                raise Invalid(
                    "totals_row",
                    f"Row {self.positions[row] + 1} is the sum of the rows above it. Remove it "
                    "or, if it is a measurement, move it to the top.",
                )
