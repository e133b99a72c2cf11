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


def read_json(table: JsonTable, wanted: Sequence[str], settings: Settings) -> Matrix:
    """Bare rows are taken to hold the wanted columns, in order."""
    rows: list[Any] = table.rows if isinstance(table, NamedRows) else table
    if not rows:
        raise no_rows()
    check_size(len(rows), "rows", "max_json_rows", settings)

    if _form(table) == "objects":
        header = list(dict.fromkeys(chain.from_iterable(rows)))
        check_size(len(header), "columns", "max_columns", settings)
        keys = [header[position] for position in locate(wanted, header)]
        return _numbers([list(map(row.get, keys)) for row in rows], wanted)

    header = table.columns if isinstance(table, NamedRows) else list(wanted)
    check_size(len(header), "columns", "max_columns", settings)
    if set(map(len, rows)) != {len(header)}:
        i = next(i for i, row in enumerate(rows) if len(row) != len(header))
        expected = "the model takes" if is_bare(table) else "`columns` has"
        raise Invalid(
            "ragged_table", f"Row {i + 1} has {len(rows[i])} values, but {expected} {len(header)}."
        )
    if header != list(wanted):
        positions = locate(wanted, header)
        rows = [[row[position] for position in positions] for row in rows]
    return _numbers(rows, wanted)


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
