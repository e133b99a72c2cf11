"""Tables in JSON: columns and rows, a list of objects, or bare rows."""

from collections.abc import Sequence
from itertools import chain
from types import NoneType
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Discriminator, Field, Tag

from app.errors import Invalid, quoted
from app.methods.arrays import Matrix
from app.settings import Settings
from app.tables.columns import locate
from app.tables.numbers import cell, check_size, no_rows, not_a_number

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


JsonTable = Annotated[
    Annotated[NamedRows, Tag("named")]
    | Annotated[list[dict[str, Any]], Field(fail_fast=True), Tag("objects")]
    | Annotated[list[list[Any]], Field(fail_fast=True), Tag("bare")],
    Discriminator(
        _form,
        custom_error_type="table",
        custom_error_message='A table is {"columns": [...], "rows": [[...]]}, or a list of rows',
    ),
]


def is_bare(table: object) -> bool:
    return _form(table) == "bare"


class JsonSheet:
    def __init__(self, table: JsonTable, expected: Sequence[str], settings: Settings) -> None:
        """Bare rows are taken to hold the expected columns, in order."""
        self._rows: list[Any] = table.rows if isinstance(table, NamedRows) else table
        if not self._rows:
            raise no_rows()
        check_size(len(self._rows), "rows", "max_json_rows", settings)
        self._objects = _form(table) == "objects"
        if self._objects:
            self.names: list[str] = list(dict.fromkeys(chain.from_iterable(self._rows)))
        else:
            self.names = table.columns if isinstance(table, NamedRows) else list(expected)
        width = len(self.names)
        check_size(width, "columns", "max_columns", settings)
        if not self._objects and set(map(len, self._rows)) != {width}:
            i, row = next((i, row) for i, row in enumerate(self._rows) if len(row) != width)
            other = "the model takes" if is_bare(table) else "`columns` has"
            raise Invalid(
                "ragged_table", f"Row {i + 1} has {len(row)} values, but {other} {width}."
            )

    def _select(self, wanted: Sequence[str]) -> list[list[Any]]:
        if not self._objects and self.names == list(wanted):
            return self._rows
        positions = locate(wanted, self.names)
        if self._objects:
            keys = [self.names[position] for position in positions]
            return [list(map(row.get, keys)) for row in self._rows]
        return [[row[position] for position in positions] for row in self._rows]

    def numbers(self, wanted: Sequence[str]) -> Matrix:
        return _numbers(self._select(wanted), wanted)

    def cells(self, name: str) -> list[object]:
        return [value for (value,) in self._select([name])]


def _numbers(rows: list[list[Any]], names: Sequence[str]) -> Matrix:
    try:
        if set(map(type, chain.from_iterable(rows))) <= NUMBER_TYPES:
            return np.array(rows, dtype=float)
    except OverflowError:
        pass
    i, name, value = next(
        (i, name, value)
        for i, row in enumerate(rows)
        for name, value in zip(names, row, strict=True)
        if type(value) not in NUMBER_TYPES or (type(value) is int and value.bit_length() > 1023)
    )
    if type(value) is int:
        raise Invalid("not_finite", f"{cell(i, name)}: {quoted(value)} is too large.")
    raise not_a_number(i, name, value)
