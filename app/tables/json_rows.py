"""Tables in JSON: columns and rows, a list of objects, or bare rows."""

from collections.abc import Callable, Sequence
from itertools import chain
from types import NoneType
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Discriminator, Field, Tag, WrapValidator

from app.errors import Invalid, quoted
from app.methods.arrays import Indices, Matrix
from app.settings import MB, Settings
from app.tables.number_rows import NumberRows, ragged
from app.tables.sheet import Markers, as_text, cell, check_size, no_rows, not_a_number, too_large

# Exact types: NumPy would also take true and "2" for numbers.
NUMBER_TYPES = {float, int, NoneType}
RUN_CELLS, MANY_ROWS = 30_000, 1000


class NamedRows(BaseModel):
    columns: list[str]
    rows: Annotated[list[list[Any]], Field(fail_fast=True)]


def _form(table: object) -> str | None:
    if isinstance(table, list):
        return "objects" if table and isinstance(table[0], dict) else "bare"
    is_named = "rows" in table if isinstance(table, dict) else isinstance(table, NamedRows)
    return "named" if is_named else None


def _uncopied(table: Any, validate: Callable[[object], Any]) -> Any:
    """An array becomes `NumberRows`. Many sound rows are kept, where validating would copy them."""
    rows = table.get("rows") if isinstance(table, dict) else table
    if isinstance(rows, np.ndarray):
        if rows.ndim != 2:
            return validate(rows[:1].tolist())  # Refuses it.
        return NumberRows(None if rows is table else validate(table | {"rows": []}).columns, rows)
    if isinstance(rows, list) and len(rows) > MANY_ROWS:
        kinds = set(map(type, rows))
        if rows is table and kinds in ({list}, {dict}):
            return rows
        if kinds == {list}:
            return validate(table | {"rows": []}).model_copy(update={"rows": rows})
    return table if isinstance(table, NumberRows) else validate(table)


JsonTable = Annotated[
    Annotated[NamedRows, Tag("named")]
    | Annotated[list[dict[str, Any]], Field(fail_fast=True), Tag("objects")]
    | Annotated[list[list[Any]], Field(fail_fast=True), Tag("bare")],
    Discriminator(
        _form,
        custom_error_type="table",
        custom_error_message='A table is {"columns": [...], "rows": [[...]]}, or a list of rows',
    ),
    WrapValidator(_uncopied),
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
            keys: dict[str, Any] = {}
            for row in self._rows:
                keys.update(row)
            self.names: list[str] = list(keys)
        else:
            self.names = table.columns if isinstance(table, NamedRows) else list(expected)
        width = len(self.names)
        check_size(width, "columns", "max_columns", settings)
        # Objects may leave their keys out, so a small body can stand for a vast table.
        if 8 * len(self._rows) * width > settings.max_unpacked_mb * MB:
            raise too_large(settings)
        if not self._objects and set(map(len, self._rows)) != {width}:
            i, length = next((i, len(r)) for i, r in enumerate(self._rows) if len(r) != width)
            raise ragged(i, length, width, is_bare=is_bare(table))

    def _select(self, rows: list[Any], columns: Sequence[int]) -> list[list[Any]]:
        if self._objects:
            keys = [self.names[at] for at in columns]
            return [list(map(row.get, keys)) for row in rows]
        if list(columns) == list(range(len(self.names))):
            return rows
        return [[row[at] for at in columns] for row in rows]

    def numbers(self, columns: Sequence[int], markers: Markers) -> Matrix:
        # In runs, since NumPy holds Python's lock while it reads a list.
        size = RUN_CELLS // len(self.names) + 1
        if len(self._rows) <= size:
            return self._numbers(self._select(self._rows, columns), 0, columns, markers)
        runs = ((self._rows[at : at + size], at) for at in range(0, len(self._rows), size))
        return np.vstack(
            [self._numbers(self._select(rows, columns), at, columns, markers) for rows, at in runs]
        )

    def _numbers(
        self, rows: list[Any], first: int, columns: Sequence[int], markers: Markers
    ) -> Matrix:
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
            for i, row in enumerate(rows, first)
        ]
        return np.array(cells, dtype=float)

    def texts(self, column: int) -> tuple[list[str], Indices]:
        # True equals 1, and a list has no hash, so only text is its own key.
        codes: dict[str, int] = {}
        cells = (c if type(c) is str else as_text(c) for (c,) in self._select(self._rows, [column]))
        rows = [codes.setdefault(text, len(codes)) for text in cells]
        return list(map(as_text, codes)), np.array(rows)
