"""Cells of text, to numbers: missing values, and either decimal mark."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Invalid, quoted
from app.methods.arrays import Matrix, Vector
from app.tables.numbers import cell, not_a_number

MISSING = pa.array(["", "na", "n/a", "#n/a", "nan", "null", "none"])
NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$"


def to_numbers(columns: dict[str, pa.ChunkedArray], separator: str) -> Matrix:
    cells = {name: _cells(column) for name, column in columns.items()}
    if separator != ",":
        cells = _with_decimal_points(cells, separator)
    return np.array([_numbers(column, name) for name, column in cells.items()]).T


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    trimmed = pc.replace_substring(pc.utf8_trim_whitespace(column), "\N{MINUS SIGN}", "-")
    return pc.if_else(pc.is_in(pc.ascii_lower(trimmed), MISSING), None, trimmed)


def _with_decimal_points(
    cells: dict[str, pa.ChunkedArray], separator: str
) -> dict[str, pa.ChunkedArray]:
    """Settle the file's decimal mark by the cells that only one reading fits."""

    def first(pattern: str, unless: str = "^$") -> str | None:
        for name, column in cells.items():
            matches = pc.match_substring_regex(column, pattern)
            row = pc.index(pc.and_not(matches, pc.match_substring_regex(column, unless)), True)
            if (at := row.as_py()) >= 0:
                return f"{cell(at, name)} is {quoted(column[at].as_py())}"
        return None

    marked, thousands = r"^[+-]?\d*[{}]\d+([eE][+-]?\d+)?$", r"^[+-]?[1-9]\d?\d?[.,]\d\d\d$"
    comma, point = first(marked.format(",")), first(marked.format("."))
    if comma and point:
        raise Invalid(
            "ambiguous_number",
            f"{comma}, but {point[0].lower()}{point[1:]}. "
            "Save the table with one decimal mark and no thousands separators.",
        )
    # Spreadsheets write semicolons where the comma is the decimal mark.
    unexpected = point if separator == ";" else comma
    if unexpected and not first(marked.format(".,"), unless=thousands):
        raise Invalid(
            "ambiguous_number",
            f"{unexpected}, which could be a decimal or a count of thousands. "
            "Save the table with commas between columns and no thousands separators.",
        )
    if not comma:
        return cells
    return {
        name: pc.replace_substring_regex(column, r"^([+-]?\d*),(\d+([eE][+-]?\d+)?)$", r"\1.\2")
        for name, column in cells.items()
    }


def _numbers(column: pa.ChunkedArray, name: str) -> Vector:
    try:
        return np.asarray(column.cast(pa.float64()))
    except pa.ArrowInvalid:
        row = pc.index(pc.match_substring_regex(column, NUMBER), False).as_py()
        raise not_a_number(row, name, column[row].as_py()) from None
