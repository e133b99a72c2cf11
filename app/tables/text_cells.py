"""Arrow's columns, to numbers and texts: missing values, and either decimal mark."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.errors import Invalid, quoted
from app.methods.arrays import Indices, Matrix, Vector
from app.tables.sheet import Markers, as_text, cell, not_a_number

# After a space, the parser leaves a cell's quotes on.
QUOTED = re.compile(r'^"([^"]*)"$')
THOUSANDS = r"^\s*[+−-]?[1-9]\d?\d?[.,]\d\d\d\s*$"
NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$"


@dataclass
class Marks:
    """A file's first cell with each decimal mark, and its first that has only one reading."""

    comma: str | None = None
    point: str | None = None
    plain: str | None = None

    def note(self, cells: Mapping[str, pa.ChunkedArray], positions: Indices) -> None:
        def first(pattern: str, unless: str = "^$") -> str | None:
            for name, column in cells.items():
                matches = pc.match_substring_regex(column, pattern)
                row = pc.index(pc.and_not(matches, pc.match_substring_regex(column, unless)), True)
                if (at := row.as_py()) >= 0:
                    return f"{cell(positions[at], name)} is {quoted(column[at].as_py())}"
            return None

        marked = r"^\s*[+−-]?\d*[{}]\d+([eE][+-]?\d+)?\s*$"
        self.comma = self.comma or first(marked.format(","))
        self.point = self.point or first(marked.format("."))
        if self.comma or self.point:
            self.plain = self.plain or first(marked.format(".,"), unless=THOUSANDS)


def to_numbers(
    columns: Mapping[str, pa.ChunkedArray],
    positions: Indices,
    markers: Markers,
    separator: str,
    marks: Marks,
) -> Matrix:
    missing = pa.array(sorted(markers.in_numbers))
    if separator == ",":  # No cell can then be ambiguous, and most columns need no cleaning.
        columns = {name: _cast_if_clean(column) for name, column in columns.items()}
    cells = {
        name: _cells(column, missing)
        for name, column in columns.items()
        if column.type != pa.float64()
    }
    if separator != ",":
        cells = _with_decimal_points(cells, positions, separator, marks)
    return np.array([_numbers(c, name, positions) for name, c in {**columns, **cells}.items()]).T


def to_texts(column: pa.ChunkedArray) -> tuple[list[str], Indices]:
    coded = pc.dictionary_encode(column).unify_dictionaries().combine_chunks()
    texts = [*(QUOTED.sub(r"\1", as_text(c)) for c in coded.dictionary.to_pylist()), ""]
    return texts, np.asarray(coded.indices.cast(pa.int64()).fill_null(len(texts) - 1))


def _cast_if_clean(column: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        return column.cast(pa.float64())
    except pa.ArrowInvalid:
        return column


def _cells(column: pa.ChunkedArray, missing: pa.Array) -> pa.ChunkedArray:
    trimmed = pc.utf8_trim_whitespace(column)
    plain = pc.replace_substring(trimmed, "\N{MINUS SIGN}", "-")
    return pc.if_else(pc.is_in(pc.utf8_lower(trimmed), missing), None, plain)


def _with_decimal_points(
    cells: dict[str, pa.ChunkedArray], positions: Indices, separator: str, marks: Marks
) -> dict[str, pa.ChunkedArray]:
    """Settle the file's decimal mark by the cells that only one reading fits."""
    marks.note(cells, positions)
    comma, point = marks.comma, marks.point
    if comma and point:
        raise Invalid(
            "ambiguous_number",
            f"{comma}, but {point[0].lower()}{point[1:]}. "
            "Save the table with one decimal mark and no thousands separators.",
        )
    # Spreadsheets write semicolons where the comma is the decimal mark.
    unexpected = point if separator == ";" else comma
    if unexpected and not marks.plain:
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


def _numbers(column: pa.ChunkedArray, name: str, positions: Indices) -> Vector:
    try:
        return np.asarray(column.cast(pa.float64()))
    except pa.ArrowInvalid:
        # pandas writes the columns of `get_dummies` so. One among numbers is a slip.
        truths = pc.index_in(pc.utf8_lower(column), pa.array(["false", "true"]))
        if truths.null_count == column.null_count:
            return np.asarray(truths.cast(pa.float64()))
        row = pc.index(pc.match_substring_regex(column, NUMBER), False).as_py()
        raise not_a_number(positions[row], name, column[row].as_py()) from None
