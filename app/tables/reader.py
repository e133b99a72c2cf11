"""The one way in for users' tables."""

from collections.abc import Sequence

from app.errors import Invalid
from app.settings import Settings
from app.tables.columns import Column, names_of
from app.tables.json_rows import JsonSheet, JsonTable, is_bare
from app.tables.sheet import Sheet

Table = JsonTable | bytes
"""Parsed JSON, or the content of a file."""

WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # A zip, or the container of .xls.


def open_table(
    table: Table, expected: Sequence[Column], settings: Settings, sheet: str | None = None
) -> Sheet:
    """The `expected` columns find a file's header and worksheet, and are those of bare rows."""
    is_workbook = isinstance(table, bytes) and table.startswith(WORKBOOKS)
    if sheet is not None and not is_workbook:
        raise Invalid("unknown_sheet", "The table is not a workbook. Leave `sheet` out.")
    if not isinstance(table, bytes):
        return JsonSheet(table, names_of(expected), settings)

    # These load Arrow, which JSON does without.
    from app.tables import csv_file, parquet_file, workbook

    names = [*names_of(expected), *(column.alias for column in expected if column.alias)]
    if is_workbook:
        return workbook.open_worksheet(table, names, settings, sheet)
    if table.startswith(b"PAR1") and b"\0" in table:
        return parquet_file.ParquetSheet(table, settings)
    return csv_file.CsvSheet(table, names, settings)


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
    return [column.changed(name=name) for column, name in zip(columns, features, strict=True)]
