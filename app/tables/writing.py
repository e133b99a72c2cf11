"""Writing a user's table back with more columns, so that its text stays text in a spreadsheet."""

import codecs
import math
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
from app.tables.text_cells import THOUSANDS

# What a spreadsheet would evaluate, unless it is a plain number.
FORMULA = r"^[\s\x{feff}]*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]|^[\t\r]"
SIGNED = r"^ *[+-](\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)? *$"
# A spreadsheet that splits by another separator than the file's takes no notice of the quotes.
INNER_FORMULA = r"([,;\t\r\n] *)([=@]|[+-][^\d\s.,]|[+-][\d.]+[-+*/&|^])"


class Rows(NamedTuple):
    names: list[str]
    """Of both kinds of column."""
    cells: list[pa.ChunkedArray]
    numbers: Mapping[int, NDArray[Any]]
    """By position, the columns that the model read as numbers."""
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
        names, cells, _, added, style = rows
        if not self._file.tell():
            self._file.write(codecs.BOM_UTF8 * style.marked)
            self._rows([_as_cell(pa.array([name])) for name in names], style)
        ours = [pa.array(values).cast(pa.string()) for values in added.values()]
        for at, values in enumerate(added.values()):
            if style.decimal_comma and values.dtype == float:
                ours[at] = pc.replace_substring(ours[at], ".", ",")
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
    column = pc.replace_substring_regex(column, INNER_FORMULA, r"\1'\2")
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
        names, cells, numbers, added, style = rows
        if not self._row:
            self._add(names)
        columns = [_typed(column, numbers.get(at), style) for at, column in enumerate(cells)]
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


def _typed(column: pa.ChunkedArray, read: NDArray[Any] | None, style: Style) -> list[float | str]:
    texts = column.to_pylist()
    if read is not None:
        return [text if math.isnan(x) else x for text, x in zip(texts, read.tolist(), strict=True)]
    is_doubtful = pc.match_substring_regex(column, THOUSANDS if style.separator != "," else "^$")
    mark = "," if style.decimal_comma else "."
    pairs = zip(texts, is_doubtful.to_pylist(), strict=True)
    return [text if doubtful else _number_if_same(text, mark) for text, doubtful in pairs]


def _number_if_same(text: str, mark: str) -> float | str:
    """Not 007, 1.10, 1E5 or an id of 16 digits, which may be codes."""
    try:
        value = float(text.replace(mark, "."))
    except ValueError:
        return text
    shortest = repr(value).replace(".", mark)
    return (
        value
        if abs(value) < 1e15 and text in (shortest, shortest.removesuffix(f"{mark}0"))
        else text
    )


WRITERS: dict[str, Callable[[BinaryIO], Writer]] = {"csv": CsvWriter, "xlsx": XlsxWriter}
