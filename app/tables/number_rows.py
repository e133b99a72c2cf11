"""Tables that arrive as one matrix: a tensor, or JSON that was read straight into one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import simdjson
from pydantic_core import to_json

from app.errors import Invalid
from app.methods.arrays import Indices, Matrix
from app.settings import Settings
from app.tables.sheet import Markers, as_text, check_size, no_rows

ARRAY_KEYS = "data", "rows"
# From here on a float cannot hold every whole number, which a category may be.
EXACT = 2.0**53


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
        return self._rows.take(columns, axis=1)

    def texts(self, column: int) -> tuple[list[str], Indices]:
        values, rows = np.unique(self._rows[:, column], return_inverse=True)
        return list(map(as_text, values.tolist())), rows


def ragged(row: int, length: int, width: int, *, is_bare: bool) -> Invalid:
    other = "the model takes" if is_bare else "`columns` has"
    return Invalid("ragged_table", f"Row {row + 1} has {length} values, but {other} {width}.")


def parse_numbers(body: bytes) -> Any:
    """The body's values, where each `data` or `rows` is a NumPy array.

    None unless those hold only numbers, in rows of one length. No Python object is made for a
    number, which is most of the time of a large request.
    """
    try:
        values = _converted(simdjson.Parser().parse(body))
    except (ValueError, TypeError, RuntimeError, UnicodeError):
        return None
    # The library flattens an array within a row, which only the count of brackets shows.
    outline = to_json(values, fallback=lambda array: "[" * (1 + len(array) * (array.ndim - 1)))
    return values if outline.count(b"[") == body.count(b"[") else None


def _converted(value: Any, key: str = "") -> Any:
    if isinstance(value, simdjson.Object):
        names = list(value)
        if len(set(names)) < len(names):
            raise ValueError("a key is repeated")
        return {name: _converted(value[name], name) for name in names}
    if not isinstance(value, simdjson.Array):
        return value
    if key not in ARRAY_KEYS:
        if key != "inputs":
            return value.as_list()
        return list(map(_converted, value))
    numbers = np.frombuffer(value.as_buffer(of_type="d"))
    if max(numbers.max(), -numbers.min()) >= EXACT:
        raise ValueError("a number may have been rounded")
    if not isinstance(value[0], simdjson.Array):
        return numbers.reshape(len(value))
    rows: Any = value
    (width,) = set(map(len, rows))
    return numbers.reshape(len(value), width)
