"""CSV files, as spreadsheets and people save them."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from app.errors import Invalid, quoted
from app.methods.arrays import Matrix
from app.settings import Settings
from app.tables.columns import locate, loosely
from app.tables.numbers import cell, check_size, no_rows
from app.tables.text_cells import to_numbers

# Tried in order, after any byte-order mark. Statistical detectors misread short UTF-8 headers.
ENCODINGS = ["utf-8", "windows-1252"]
SEPARATORS = ",;\t|"
HEADER_LINES = 30
BLOCK_BYTES = 4_000_000  # Also the longest row.


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    lines: int
    """How many lines of the file end with it."""


class CsvSheet:
    def __init__(self, content: bytes, expected: Sequence[str], settings: Settings) -> None:
        text = str(UnicodeDammit(content, user_encodings=ENCODINGS).unicode_markup).encode()
        if b"\0" in text:
            raise Invalid("unreadable_table", "The table is not a text file. Save it as CSV.")
        lines = list(islice(io.TextIOWrapper(io.BytesIO(text), "utf-8", newline=""), HEADER_LINES))
        self._text, self._settings, self._header = text, settings, _find_header(lines, expected)
        self._start = len("".join(lines[: self._header.lines]).encode())
        self.names = self._header.names
        check_size(len(self.names), "columns", "max_columns", settings)

    @cached_property
    def _table(self) -> pa.Table:
        if self._start == len(self._text):
            raise no_rows()
        table = _without_empty_rows(_parse(pa.py_buffer(self._text)[self._start :], self._header))
        if self._text.find(b'"', self._start) >= 0:
            _refuse_swallowed_rows(table, self._header)
        if not len(table):
            raise no_rows()
        check_size(len(table), "rows", "max_file_rows", self._settings)
        return table

    def numbers(self, wanted: Sequence[str]) -> Matrix:
        positions = locate(wanted, self.names)
        columns = {name: self._table[at] for name, at in zip(wanted, positions, strict=True)}
        return to_numbers(columns, self._header.separator)

    def cells(self, name: str) -> list[object]:
        (position,) = locate([name], self.names)
        return list(self._table[position].to_pylist())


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
                delimiter=header.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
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


def _without_empty_rows(table: pa.Table) -> pa.Table:
    filled = np.zeros(len(table), dtype=bool)
    for column in table.columns:
        filled |= np.asarray(pc.not_equal(pc.utf8_trim_whitespace(column), ""))
        if filled.all():
            return table
    if table.num_columns == 1:
        # Here a gap is a missing value, and skipping it would shift the rows below.
        filled = np.maximum.accumulate(filled[::-1])[::-1]
    return table.filter(filled)


def _refuse_swallowed_rows(table: pa.Table, header: Header) -> None:
    """A stray quote, as in "5 inch or a ditto mark, makes one cell of the lines that follow."""
    for name, column in zip(header.names, table.columns, strict=True):
        wide = pc.greater_equal(pc.count_substring(column, header.separator), len(header.names) - 1)
        row = pc.index(pc.and_(wide, pc.match_substring_regex(column, r"[\r\n]")), True).as_py()
        if row >= 0:
            raise Invalid(
                "unreadable_table",
                f"{cell(row, name)} opens a quote that seems to take in whole rows. "
                "Remove the quote, or the cell's line breaks.",
            )
