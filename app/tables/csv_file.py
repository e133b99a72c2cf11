"""CSV files, as spreadsheets and people save them."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from app.errors import Invalid, quoted
from app.methods.arrays import Matrix, Vector
from app.settings import Settings
from app.tables.columns import locate, loosely
from app.tables.numbers import cell, check_size, no_rows, not_a_number

# Tried in order, after any byte-order mark. Statistical detectors misread short UTF-8 headers.
ENCODINGS = ["utf-8", "windows-1252"]
SEPARATORS = ",;\t|"
HEADER_LINES = 30
BLOCK_BYTES = 4_000_000  # Also the longest row.
MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none"]
NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$"


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    lines: int
    """How many lines of the file end with it."""


def read_csv(content: bytes, wanted: Sequence[str], settings: Settings) -> Matrix:
    text = str(UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup).encode()
    if b"\0" in text:
        raise Invalid("unreadable_table", "The table is not a text file. Save it as CSV.")
    lines = list(islice(io.TextIOWrapper(io.BytesIO(text), "utf-8", newline=""), HEADER_LINES))
    header = _find_header(lines, wanted)
    check_size(len(header.names), "columns", "max_columns", settings)
    positions = locate(wanted, header.names)

    body = pa.py_buffer(text)[len("".join(lines[: header.lines]).encode()) :]
    if not len(body):
        raise no_rows()
    table = _parse(body, header)
    filled = np.zeros(len(table), dtype=bool)
    for column in table.columns:
        filled |= np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column), ""))
        if filled.all():
            break
    else:
        table = table.filter(filled)
    if not len(table):
        raise no_rows()
    check_size(len(table), "rows", "max_file_rows", settings)

    cells = {name: _cells(table[at]) for name, at in zip(wanted, positions, strict=True)}
    if header.separator != ",":
        cells = _with_decimal_points(cells, header.separator)
    return np.array([_numbers(column, name) for name, column in cells.items()]).T


def _find_header(lines: list[str], wanted: Sequence[str]) -> Header:
    """The header is the row, and the separator the one, that yields most of the wanted names."""

    def candidates() -> Iterator[Header]:
        for separator in SEPARATORS:
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            try:
                yield from (Header(row, separator, reader.line_num) for row in reader if row)
            except csv.Error:
                continue  # With this separator, a field is longer than any name.

    names = set(map(loosely, wanted))
    best = max(
        candidates(),
        key=lambda header: (len(names.intersection(map(loosely, header.names))), len(header.names)),
        default=None,
    )
    if best is None:
        raise no_rows()
    return best


def _parse(body: pa.Buffer, header: Header) -> pa.Table:
    """Every cell as text."""
    keys = [str(position) for position in range(len(header.names))]
    ragged = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(f" \t{header.separator}"):
            return "skip"
        ragged.append(row)
        return "error"

    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=BLOCK_BYTES),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise Invalid("unreadable_table", f"The table is not valid CSV: {error}") from error
        row = ragged[0]
        raise Invalid(
            "ragged_table",
            f"Row {row.number} has {row.actual_columns} values, but the header has "
            f"{row.expected_columns}: {quoted(row.text)}.",
        ) from error


def _cells(column: pa.ChunkedArray) -> pa.ChunkedArray:
    trimmed = pc.replace_substring(pc.utf8_trim_whitespace(column), "\N{MINUS SIGN}", "-")
    return pc.if_else(pc.is_in(pc.ascii_lower(trimmed), pa.array(MISSING)), None, trimmed)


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
