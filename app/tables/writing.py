"""Writing a user's table back with more columns, so that its text stays text in a spreadsheet."""

import codecs
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import Any, BinaryIO, NamedTuple, Protocol

import pyarrow as pa
import pyarrow.compute as pc
import xlsxwriter
from numpy.typing import NDArray

from app.errors import Invalid, quoted
from app.tables.sheet import Style

# What a spreadsheet would evaluate, unless it is a plain number.
FORMULA = r"^[\s\x{feff}]*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|^[\t\r]"
SIGNED = r"^ *[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)? *$"
# Not 007, nor an id of 16 digits, which a number would not keep.
LOSSLESS = r"^ *-?((0|[1-9]\d{0,14})(\.\d+)?)([eE][+-]?\d\d?)? *$"


class Rows(NamedTuple):
    names: list[str]
    """Of both kinds of column."""
    cells: list[pa.ChunkedArray]
    added: Mapping[str, NDArray[Any]]
    style: Style


class Writer(Protocol):
    def write(self, rows: Rows) -> None:
        """The first call also writes the header."""
        ...

    def close(self) -> None: ...


class CsvWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def write(self, rows: Rows) -> None:
        names, cells, added, style = rows
        if not self._file.tell():
            self._file.write(codecs.BOM_UTF8 * style.marked)
            self._rows([_as_cell(pa.array([name])) for name in names], style)
        ours = [pa.array(values).cast(pa.string()) for values in added.values()]
        if style.decimal_comma:
            ours = [pc.replace_substring(column, ".", ",") for column in ours]
        self._rows([*(_as_cell(column.combine_chunks()) for column in cells), *ours], style)

    def _rows(self, columns: list[pa.Array], style: Style) -> None:
        lines = pc.binary_join_element_wise(*columns, style.separator)
        whole = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\r\n")
        self._file.write(whole[0].as_buffer())
        self._file.write(b"\r\n")

    def close(self) -> None:
        self._file.flush()


def _as_cell(column: pa.Array) -> pa.Array:
    # Most columns are numbers, and this one pass shows that they need nothing.
    if pc.all(pc.match_substring_regex(column, r"^(-?\d[\d.]*([eE][+-]?\d+)?)?$")).as_py():
        return column
    is_formula = pc.match_substring_regex(column, FORMULA)
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(column, SIGNED))
    column = pc.if_else(is_formula, pc.binary_join_element_wise("'", column, ""), column)
    # Every separator is quoted, since a spreadsheet may split by another than the file's.
    in_quotes = pc.binary_join_element_wise('"', pc.replace_substring(column, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(column, r'[",;\t|\r\n]'), in_quotes, column)


class XlsxWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._closing, self._row = ExitStack(), 0
        folder = self._closing.enter_context(tempfile.TemporaryDirectory())
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        self._book = self._closing.enter_context(xlsxwriter.Workbook(file, options))
        self._sheet = self._book.add_worksheet("Predictions")
        self._sheet.freeze_panes(1, 0)

    def write(self, rows: Rows) -> None:
        names, cells, added, style = rows
        if not self._row:
            self._add(names)
        columns = [_typed(column, style) for column in cells]
        for row in zip(*columns, *(values.tolist() for values in added.values()), strict=True):
            self._add(row)

    def _add(self, row: Any) -> None:
        # By type, since the library's own choice would make formulas and links of text.
        sheet = self._sheet
        writers = {str: sheet.write_string, float: sheet.write_number, bool: sheet.write_boolean}
        for at, value in enumerate(row):
            if value != "" and writers[type(value)](self._row, at, value):
                raise Invalid(
                    "too_large_for_xlsx",
                    f"A workbook cannot hold {quoted(value)}, in its row {self._row + 1:,}. "
                    "Ask for `format=csv`.",
                )
        self._row += 1

    def close(self) -> None:
        self._closing.close()


def _typed(column: pa.ChunkedArray, style: Style) -> list[float | str]:
    plain = pc.replace_substring(column, ",", ".") if style.decimal_comma else column
    is_number = pc.match_substring_regex(plain, LOSSLESS)
    if style.decimal_comma:
        is_number = pc.and_not(is_number, pc.match_substring(column, "."))
    texts = pc.if_else(is_number, plain, column).to_pylist()
    return [float(t) if yes else t for t, yes in zip(texts, is_number.to_pylist(), strict=True)]


WRITERS: dict[str, Callable[[BinaryIO], Writer]] = {"csv": CsvWriter, "xlsx": XlsxWriter}
