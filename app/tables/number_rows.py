"""Tables that arrive as one matrix: a tensor, or JSON that was read straight into one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.errors import Invalid
from app.methods.arrays import Indices, Matrix
from app.settings import Settings
from app.tables.sheet import Markers, as_text, check_size, no_rows


@dataclass(frozen=True)
class NumberRows:
    columns: list[str] | None
    """None for bare rows."""
    rows: Matrix


class NumberSheet:
    title: str | None = None

    def __init__(self, table: NumberRows, expected: Sequence[str], settings: Settings) -> None:
        self.names = list(expected) if table.columns is None else table.columns
        self._rows, (count, width) = table.rows, table.rows.shape
        if not count:
            raise no_rows()
        check_size(count, "rows", "max_json_rows", settings)
        check_size(len(self.names), "columns", "max_columns", settings)
        if width != len(self.names):
            raise ragged(0, width, len(self.names), is_bare=table.columns is None)
        self.positions = np.arange(count)

    def numbers(self, columns: Sequence[int], markers: Markers) -> Matrix:
        if list(columns) == list(range(len(self.names))):
            return self._rows.copy() if markers.numbers else self._rows
        return self._rows.take(columns, axis=1)

    def texts(self, column: int) -> tuple[list[str], Indices]:
        values, rows = np.unique(self._rows[:, column], return_inverse=True)
        return list(map(as_text, values.tolist())), rows


def ragged(row: int, length: int, width: int, *, is_bare: bool) -> Invalid:
    other = "the model takes" if is_bare else "`columns` has"
    return Invalid("ragged_table", f"Row {row + 1} has {length} values, but {other} {width}.")
