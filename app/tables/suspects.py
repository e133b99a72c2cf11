"""Numbers that are no measurements: rows of totals, codes for a missing value, flat spectra."""

import re
from collections.abc import Collection

import numpy as np

from app.errors import Invalid
from app.methods.arrays import LARGEST, Matrix, Vector
from app.methods.scaling import spread_of
from app.tables.frame import Frame
from app.tables.sheet import cell

# 999 and its kin, and the ends of the types that instruments write.
NINES = re.compile(r"-?(99+(\.9+)?|999\.25|3276[78]|65535|214748364[78]|[\d.]+e\+3\d)")
ROUND = re.compile(r"-[1-9]00+")
# Fewer distinct values than this may be the settings of an experiment, at any spacing.
MEASURED = 5


def refuse_totals(frame: Frame) -> None:
    """A spreadsheet's row of totals would be fitted as one enormous measurement."""
    numbers = frame.values[:, [column.type == "number" for column in frame.columns]]
    values = np.nan_to_num(numbers, posinf=0, neginf=0).clip(-LARGEST, LARGEST)
    # It is among the last few, since a row of means may follow it.
    for row in range(max(4, len(values) - 3), len(values)):
        filled = ~np.isnan(numbers[row])
        last, above = values[row, filled], values[:row, filled]
        # Totals are often shown rounded. In a doubling series, every row is about the sum.
        is_sum = np.allclose(last, above.sum(axis=0), rtol=1e-2, atol=0)
        doubles = np.allclose(last, 2 * above[-1], rtol=0.1, atol=0)
        if is_sum and values[row, -1] != 0 and not doubles:
            raise Invalid(
                "totals_row",
                f"Row {frame.positions[row] + 1} is the sum of the rows above it. Remove it "
                "or, if it is a measurement, move it to the top.",
            )


def refuse_flat(frame: Frame, width: int) -> None:
    """SNV divides the first `width` columns by their deviation in each row."""
    if width and not (spreads := spread_of(frame.values[:, :width].T)).all():
        raise Invalid(
            "flat_spectrum",
            f"Row {frame.positions[spreads.argmin()] + 1} has one value at every wavelength, so "
            "SNV cannot normalise it. Remove the row.",
        )


def refuse_sentinels(frame: Frame, real: Collection[float], earlier: Matrix | None) -> None:
    """`earlier` rows show what is usual, where a few are added to many. Their values are real."""
    every = frame.values if earlier is None else np.r_[frame.values, earlier]
    ends = np.fmin.reduce(every), np.fmax.reduce(every)
    for at, column in enumerate(frame.columns):
        if column.type == "category" or column.levels:
            continue
        for end in ends:
            value = end[at]
            if value in real or not _is_sentinel(value, every[:, at]):
                continue
            if (rows := np.flatnonzero(every[:, at] == value))[-1] < len(frame.values):
                more = f", as are {len(rows) - 1} more of its cells" if len(rows) > 1 else ""
                raise Invalid(
                    "suspected_sentinel",
                    f"{cell(frame.positions[rows[0]], column.name)} is {value:.15g}{more}. That "
                    f"looks like a code for a missing value. If so, list it in `missing_values`; "
                    "if it was measured, in `real_values`.",
                )


def _is_sentinel(value: float, column: Vector) -> bool:
    """`value` is the column's least or its greatest."""
    text = f"{value:.15g}" if abs(value) < 1e30 else f"{value:e}"
    nines, is_round = NINES.fullmatch(text), ROUND.fullmatch(text)
    if not (nines or is_round or value in (-1, -9)):
        return False
    rest = np.unique(column[(column != value) & ~np.isnan(column)])
    if len(rest) < (2 if nines and value != 99 else MEASURED):
        return False
    gap = np.abs(rest - value).min()
    if gap > 3 * np.ptp(rest) and (nines or is_round or rest[0] >= 0):
        return True
    # Else it must be the one negative value, and no next step in a series.
    steps = 3 if nines or is_round else 10
    return bool(value < 0 <= rest[0] and gap > steps * np.median(np.diff(rest)))
