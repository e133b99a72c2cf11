"""Tables in JSON: columns and rows, a list of objects, or bare rows."""

from collections.abc import Callable, Sequence
from itertools import chain
from types import NoneType
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Discriminator, Field, Tag, WrapValidator

from app.errors import Invalid, quoted
from app.methods.arrays import Indices, Matrix
from app.settings import Settings
from app.tables.number_rows import NumberRows, ragged
from app.tables.sheet import Markers, as_text, cell, check_size, no_rows, not_a_number

# Exact types: NumPy would also take true and "2" for numbers.
NUMBER_TYPES = {float, int, NoneType}


class NamedRows(BaseModel):
    columns: list[str]
    rows: Annotated[list[list[Any]], Field(fail_fast=True)]


def _form(table: object) -> str | None:
    if isinstance(table, list):
        return "objects" if table and isinstance(table[0], dict) else "bare"
    is_named = isinstance(table, NamedRows) or (isinstance(table, dict) and "rows" in table)
    return "named" if is_named else None


def _keep_arrays(table: Any, validate: Callable[[object], Any]) -> Any:
    """Rows that were read as an array become `NumberRows`."""
    rows = table.get("rows") if isinstance(table, dict) else table
    if not isinstance(rows, np.ndarray):
        return table if isinstance(table, NumberRows) else validate(table)
    if rows.ndim != 2:
        return validate(rows.tolist())  # Refuses it.
    return NumberRows(None if rows is table else validate(table | {"rows": []}).columns, rows)


JsonTable = Annotated[
    Annotated[NamedRows, Tag("named")]
    | Annotated[list[dict[str, Any]], Field(fail_fast=True), Tag("objects")]
    | Annotated[list[list[Any]], Field(fail_fast=True), Tag("bare")],
    Discriminator(
        _form,
        custom_error_type="table",
        custom_error_message='A table is {"columns": [...], "rows": [[...]]}, or a list of rows',
    ),
    WrapValidator(_keep_arrays),
]


def is_bare(table: object) -> bool:
    return table.columns is None if isinstance(table, NumberRows) else _form(table) == "bare"


class JsonSheet:
    title: str | None = None

    def __init__(self, table: JsonTable, expected: Sequence[str], settings: Settings) -> None:
        """Bare rows are taken to hold the expected columns, in order."""
        self._rows: list[Any] = table.rows if isinstance(table, NamedRows) else table
        if not self._rows:
            raise no_rows()
        check_size(len(self._rows), "rows", "max_json_rows", settings)
        self.positions = np.arange(len(self._rows))
        self._objects = isinstance(self._rows[0], dict)
        if self._objects:
            self.names: list[str] = list(dict.fromkeys(chain.from_iterable(self._rows)))
        else:
            self.names = table.columns if isinstance(table, NamedRows) else list(expected)
        width = len(self.names)
        check_size(width, "columns", "max_columns", settings)
        if not self._objects and set(map(len, self._rows)) != {width}:
            i, row = next((i, row) for i, row in enumerate(self._rows) if len(row) != width)
            raise ragged(i, len(row), width, is_bare=is_bare(table))

    def _select(self, columns: Sequence[int]) -> list[list[Any]]:
        if self._objects:
            keys = [self.names[at] for at in columns]
            return [list(map(row.get, keys)) for row in self._rows]
        if list(columns) == list(range(len(self.names))):
            return self._rows
        return [[row[at] for at in columns] for row in self._rows]

    def numbers(self, columns: Sequence[int], markers: Markers) -> Matrix:
        rows = self._select(columns)
        try:
            if set(map(type, chain.from_iterable(rows))) <= NUMBER_TYPES:
                return np.array(rows, dtype=float)
        except OverflowError:
            pass

        def number(i: int, at: int, value: Any) -> Any:
            if type(value) is str and value.strip().lower() in markers.in_numbers:
                return None
            if type(value) not in NUMBER_TYPES:
                raise not_a_number(i, self.names[at], value)
            if type(value) is int and value.bit_length() > 1023:
                where = cell(i, self.names[at])
                raise Invalid("not_finite", f"{where}: {quoted(value)} is too large.")
            return value

        cells = [
            [number(i, *pair) for pair in zip(columns, row, strict=True)]
            for i, row in enumerate(rows)
        ]
        return np.array(cells, dtype=float)

    def texts(self, column: int) -> tuple[list[str], Indices]:
        # True equals 1, and a list has no hash, so only text is its own key.
        codes: dict[str, int] = {}
        cells = (c if type(c) is str else as_text(c) for (c,) in self._select([column]))
        rows = [codes.setdefault(text, len(codes)) for text in cells]
        return list(map(as_text, codes)), np.array(rows)
