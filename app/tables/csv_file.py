"""CSV files, as spreadsheets and people save them."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import BinaryIO, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from app.errors import Invalid, quoted
from app.methods.arrays import Indices, Matrix
from app.settings import Settings
from app.tables.headers import loosely
from app.tables.sheet import Markers, Style, cell, check_size, no_rows
from app.tables.text_cells import Marks, to_numbers, to_texts
from app.tables.text_file import LONGEST_ROW, count_lines, open_text, pieces, read

SEPARATORS = ",;\t|"
# A file that was saved again with another separator ends its rows in that one.
BLANK = f" \xa0\r\n{SEPARATORS}"
HEADER_LINES = 100
SPARE_COLUMNS = 1000
# For empty rows and for line breaks within cells.
SPARE_LINES = 3_000_000
# Each column of each part costs time, so a wide table has larger parts.
PART_CHARACTERS, COLUMN_CHARACTERS = 2_000_000, 3000


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    lines: int
    """How many lines of the file end with it."""
    matches: int
    """How many of the expected names it has."""
    is_first_wanted: bool


class CsvSheet:
    def __init__(
        self, file: BinaryIO, expected: Sequence[str], settings: Settings, title: str | None = None
    ) -> None:
        """With a `title`, the file is a worksheet's text, and separated by tabs."""
        if (lines := count_lines(file)) > settings.max_file_rows + SPARE_LINES:
            check_size(lines, "rows", "max_file_rows", settings)
        self._text, self._settings, self._marks = open_text(file), settings, Marks()
        self._is_plain = not file.tell() and self._text.encoding in ("ascii", "utf-8")
        self._origin = self._text.tell()
        header = _find_header(
            self._lines(HEADER_LINES), expected, SEPARATORS if title is None else "\t"
        )
        self.names, self.matches, self.title = header.names, header.matches, title
        self._header, self.style = header, Style(marked=True)

    def _lines(self, count: int) -> list[str]:
        """The first ones, up to the length of the longest row. Reading goes on from there."""
        self._text.seek(self._origin)
        lines, room = list[str](), LONGEST_ROW
        while len(lines) < count and (line := read(self._text, room, line=True)):
            lines.append(line)
            room -= len(line)
        return lines

    def _bodies(self, size: int) -> Iterator[tuple[pa.Table, Indices]]:
        """The rows that are not empty, with their positions."""
        check_size(len(self.names), "columns", "max_columns", self._settings)
        passed, kept = 0, 0
        self._lines(self._header.lines)
        texts = filter(None, pieces(self._text, self._header.separator, size))
        for piece, following in pairwise(chain(texts, [""])):
            table, positions, passed = _parse(pa.py_buffer(piece.encode()), self._header, passed)
            if not (filled := _filled(table, is_last=not following)).all():
                table, positions = table.filter(filled), positions[filled]
            if self.title is None and '"' in piece:
                _refuse_swallowed_rows(table, positions, self._header)
            check_size(kept := kept + len(table), "rows", "max_file_rows", self._settings)
            if len(table):
                yield table, positions
        if not kept:
            raise no_rows()

    @cached_property
    def _body(self) -> tuple[pa.Table, Indices]:
        return next(self._bodies(-1))

    def parts(self, numbers: Sequence[int], size: int | None = None) -> Iterator[Self]:
        size = size or max(PART_CHARACTERS, COLUMN_CHARACTERS * len(self.names))
        if self.title is None:
            has_comma = self._header.separator != "," and self._has_decimal_comma(numbers, size)
            self.style = Style(self._header.separator, has_comma, marked=not self._is_plain)
        for body in self._bodies(size):
            part = copy(self)
            part._body = body
            yield part

    @property
    def positions(self) -> Indices:
        return self._body[1]

    def _has_decimal_comma(self, numbers: Sequence[int], size: int) -> bool:
        """Reads on until a cell settles the mark, so that all parts are read and written alike."""
        others = Marks()
        for count, (table, positions) in enumerate(self._bodies(size)):
            self._marks.note({self.names[at]: table[at] for at in numbers}, positions)
            if self._marks.plain:
                break
            if not count:
                others.note(dict(zip(table.column_names, table.columns, strict=True)), positions)
        for marks in self._marks, others:
            if bool(marks.comma) != bool(marks.point):
                return bool(marks.comma)
        return self._header.separator == ";"

    def numbers(self, columns: Sequence[int], markers: Markers) -> Matrix:
        cells = {self.names[at]: self._body[0][at] for at in columns}
        return to_numbers(cells, self.positions, markers, self._header.separator, self._marks)

    def texts(self, column: int) -> tuple[list[str], Indices]:
        return to_texts(self._body[0][column])

    def cells(self) -> list[pa.ChunkedArray]:
        return list(self._body[0].columns)


def _find_header(lines: list[str], wanted: Sequence[str], separators: str) -> Header:
    """The header is the row, and the separator the one, that yields most of the wanted names."""
    names = set(map(loosely, wanted))

    def candidates() -> Iterator[Header]:
        for separator in separators:
            reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
            # Past an error, a field is longer than any name.
            with suppress(csv.Error):
                for row in filter(None, reader):
                    # NumPy and many instruments write the header as a comment.
                    if row[0].startswith("#") and loosely(row[0].lstrip("#")) in names:
                        row[0] = row[0] if loosely(row[0]) in names else row[0].lstrip("# ")
                    matches = len(names.intersection(map(loosely, row)))
                    yield Header(row, separator, reader.line_num, matches, loosely(row[0]) in names)

    def merit(header: Header) -> tuple[int, int]:
        # A title may be padded to the table's width, and an index column may have no name.
        return header.matches, sum(map(bool, header.names[1:]))

    if (best := max(candidates(), key=merit, default=None)) is None:
        raise no_rows()
    return best


def _parse(body: pa.Buffer, header: Header, passed: int) -> tuple[pa.Table, Indices, int]:
    """Every cell as text, each row's position after those `passed`, and the next position.

    All rows may end in more separators than the header, or fewer. If only some did, a decimal
    comma could have shifted their cells.
    """
    named = max((at + 1 for at, name in enumerate(header.names) if name.strip(BLANK)), default=1)
    table, empty, ragged = _split(body, header.separator, len(header.names))
    if table is None and named <= ragged[0].actual_columns <= len(header.names) + SPARE_COLUMNS:
        other, empty, _ = _split(body, header.separator, ragged[0].actual_columns)
        if (
            other is not None
            and not _has_row_names(other, header)
            and not any(_has_text(c).any() for c in other.columns[named:])
        ):
            blank = pa.repeat("", len(other))
            cells = [other[at] if at < named else blank for at in range(len(header.names))]
            table = pa.table(cells, names=list(map(str, range(len(cells)))))
    if table is None:
        row = ragged[0]
        raise Invalid(
            "ragged_table",
            f"Row {passed + row.number} has {row.actual_columns} values, but the header has "
            f"{row.expected_columns}: {quoted(row.text)}.",
        )
    end = passed + len(table) + len(empty)
    return table, np.delete(np.arange(passed, end), empty), end


def _has_row_names(table: pa.Table, header: Header) -> bool:
    """R numbers its rows and gives that column no header, which would shift all the others."""
    counts = table[0][:3].to_pylist() == [str(n + 1) for n in range(min(3, len(table)))]
    return counts and header.is_first_wanted and table.num_columns == len(header.names) + 1


def _split(
    body: pa.Buffer, separator: str, width: int
) -> tuple[pa.Table | None, list[int], list[pyarrow.csv.InvalidRow]]:
    """The table and the positions of the empty rows that it skips; or else the first ragged row."""
    keys, empty, ragged = list(map(str, range(width))), [], []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.strip(BLANK):
            empty.append(row.number - 1)
            return "skip"
        ragged.append(row)
        return "error"

    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=keys, use_threads=False, block_size=LONGEST_ROW),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(keys, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise Invalid("unreadable_table", f"The table is not valid CSV: {error}") from error
        table = None
    return table, empty, ragged


def _has_text(column: pa.ChunkedArray) -> NDArray[np.bool_]:
    return np.asarray(pc.not_equal(pc.utf8_trim(column, BLANK), ""))


def _filled(table: pa.Table, *, is_last: bool) -> NDArray[np.bool_]:
    filled = np.zeros(len(table), dtype=bool)
    for column in table.columns:
        filled |= _has_text(column)
        if filled.all():
            return filled
    if table.num_columns > 1:
        return filled
    # In a lone column a gap is a missing value, and skipping it would shift the rows below.
    return np.maximum.accumulate(filled[::-1])[::-1] if is_last else np.ones_like(filled)


def _refuse_swallowed_rows(table: pa.Table, positions: Indices, header: Header) -> None:
    """A stray quote, as in "5 inch or a ditto mark, makes one cell of the lines that follow."""
    for name, column in zip(header.names, table.columns, strict=True):
        wide = pc.greater_equal(pc.count_substring(column, header.separator), len(header.names) - 1)
        row = pc.index(pc.and_(wide, pc.match_substring_regex(column, r"[\r\n]")), True).as_py()
        if row >= 0:
            raise Invalid(
                "unreadable_table",
                f"{cell(positions[row], name)} opens a quote that seems to take in whole rows. "
                "Remove the quote, or the cell's line breaks.",
            )
