"""The one way in for users' tables."""

import io
import math
from collections.abc import Sequence
from typing import Any, BinaryIO

from app.errors import Invalid, TooLarge
from app.settings import MB, Settings
from app.tables.columns import Column, names_of, with_names
from app.tables.json_rows import JsonSheet, JsonTable, NamedRows, is_bare
from app.tables.number_rows import NumberRows, NumberSheet
from app.tables.sheet import FileSheet, Sheet

Table = JsonTable | NumberRows | bytes
"""Parsed JSON, a matrix, or the content of a file."""

WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # A zip, or the container of .xls.
PARQUET = b"PAR1\x15"
# Reading a cell of JSON takes as long as this many of a matrix.
JSON_EFFORT = 5


def effort(table: Table) -> float:
    """About how long it takes to read, in cells of a matrix."""
    if isinstance(table, bytes):
        return math.inf
    if isinstance(table, NumberRows):
        return table.rows.size
    rows: list[Any] = table.rows if isinstance(table, NamedRows) else table
    return JSON_EFFORT * len(rows) * len(rows[0] if rows else ())


def open_table(
    table: Table, expected: Sequence[Column], settings: Settings, sheet: str | None = None
) -> Sheet:
    """The `expected` columns find a file's header and worksheet, and are those of bare rows."""
    if isinstance(table, bytes):
        return open_file(io.BytesIO(table), expected, settings, sheet)
    _refuse_sheet(sheet)
    if isinstance(table, NumberRows):
        return NumberSheet(table, names_of(expected), settings)
    return JsonSheet(table, names_of(expected), settings)


def open_file(
    file: BinaryIO, expected: Sequence[Column], settings: Settings, sheet: str | None
) -> FileSheet:
    # These load Arrow, which JSON does without.
    from app.tables import csv_file, parquet_file, workbook

    names = [*names_of(expected), *(column.alias for column in expected if column.alias)]
    start = file.read(len(PARQUET))
    file.seek(0)
    if start.startswith(WORKBOOKS):
        return workbook.open_worksheet(_whole(file, settings), names, settings, sheet)
    _refuse_sheet(sheet)
    if start == PARQUET:
        return parquet_file.ParquetSheet(_whole(file, settings), settings)
    return csv_file.CsvSheet(file, names, settings)


def _refuse_sheet(sheet: str | None) -> None:
    if sheet is not None:
        raise Invalid("unknown_sheet", "The table is not a workbook. Leave `sheet` out.")


def _whole(file: BinaryIO, settings: Settings) -> bytes:
    if len(content := file.read(settings.max_table_mb * MB + 1)) > settings.max_table_mb * MB:
        limit = settings.limit("max_table_mb")
        raise TooLarge("too_large", f"The limit in MB for any table but CSV is {limit}.")
    return content


def name_by_position(
    table: Table, columns: Sequence[Column], features: Sequence[str] | None
) -> list[Column]:
    """The columns of a model that knows them only by position, under the table's names."""
    if features is None and is_bare(table):
        return list(columns)
    if features is None or len(features) != len(columns):
        raise Invalid(
            "features_needed",
            f"The model's {len(columns)} columns have no names. "
            f"Give `features`: the table's {len(columns)} names for them, in the model's order.",
        )
    return with_names(columns, features)
