"""Parquet files. Only the columns that are asked for are unpacked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from app.errors import Invalid, quoted
from app.methods.arrays import Indices, Matrix
from app.settings import MB, Settings
from app.tables.sheet import Markers, Style, check_size, no_rows, too_large
from app.tables.text_cells import Marks, to_numbers, to_texts

NUMBERS = pa.types.is_integer, pa.types.is_floating
SPELT_BY_ARROW = *NUMBERS, pa.types.is_string, pa.types.is_large_string
LONGEST_NUMBER = 100
# A value in a list becomes a Python object.
LISTED_BYTES = 64
PART_CELLS = 200_000


class ParquetSheet:
    title: str | None = None
    style = Style()

    def __init__(self, content: bytes, settings: Settings) -> None:
        with _reading():
            about = pq.read_metadata(pa.BufferReader(content))
            check_size(about.num_columns, "columns", "max_columns", settings)
            check_size(about.num_rows, "rows", "max_file_rows", settings)
            # As dictionaries, texts that are repeated a million times are held once.
            self._file = pq.ParquetFile(
                pa.BufferReader(content), metadata=about, read_dictionary=range(about.num_columns)
            )
            # pandas keeps an index of consecutive numbers only in the metadata.
            indexes = (self._file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
            self._ranges = {str(i["name"]): i for i in indexes if isinstance(i, dict) and i["name"]}
            self.names: list[str] = [*self._ranges, *self._file.schema_arrow.names]
        if about.num_rows < 1:
            raise no_rows()
        if _unpacked_size(about) > settings.max_unpacked_mb * MB:
            raise too_large(settings)
        # Its parts share this count of the bytes of text that they have spelt out.
        self._settings, self._spelt = settings, [0]
        self.positions = np.arange(about.num_rows)
        self._marks, self._part = Marks(), None

    def parts(self, numbers: Sequence[int]) -> Iterator[Self]:
        start, size = 0, PART_CELLS // len(self.names) + 1
        with _reading():
            for batch in self._file.iter_batches(size, use_threads=False):
                part = copy(self)
                part._part = pa.table(batch)
                part.positions = np.arange(start, start := start + len(batch))
                yield part

    def cells(self) -> list[pa.ChunkedArray]:
        with _reading():
            columns = self._read(range(len(self.names)))
            self._spelt[0] += sum(_spelt_size(c) for one in columns.values() for c in one.chunks)
            if self._spelt[0] > self._settings.max_unpacked_mb * MB:
                raise too_large(self._settings)
            return [_as_texts(columns[name]) for name in self.names]

    def _read(self, columns: Sequence[int]) -> dict[str, pa.ChunkedArray]:
        names = [self.names[at] for at in columns]
        stored = [name for name in names if name not in self._ranges]
        for field in map(self._file.schema_arrow.field, stored):
            # It is stored as a count from 1970, which would pass for its value.
            if "pandas.period" in f"{field.type} {field.metadata}":
                raise _unreadable(field.name, "periods. Save them as dates or text")
        table = self._part or self._file.read(stored, use_threads=False)
        if stored and len(table) != len(self.positions):
            raise pa.ArrowInvalid("the count of rows is wrong")
        return {name: table[name] if name in stored else self._index(name) for name in names}

    def _index(self, name: str) -> pa.ChunkedArray:
        about = self._ranges[name]
        return pa.chunked_array([about["start"] + about["step"] * self.positions])

    def _flat(self, columns: Sequence[int]) -> dict[str, pa.ChunkedArray]:
        found = self._read(columns)
        for name, column in found.items():
            if pa.types.is_nested(column.type):
                raise _unreadable(name, "lists. Give each value a column")
        return found

    def numbers(self, columns: Sequence[int], markers: Markers) -> Matrix:
        with _reading():
            cells = {name: _plain(column) for name, column in self._flat(columns).items()}
        return to_numbers(cells, self.positions, markers, "\t", self._marks)

    def texts(self, column: int) -> tuple[list[str], Indices]:
        with _reading():
            return to_texts(*self._flat([column]).values())


def _unpacked_size(about: pq.FileMetaData) -> int:
    """A value that is repeated may take no room in the file."""
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    size = 0
    for at in range(about.num_columns):
        column = about.schema.column(at)
        if column.max_repetition_level:
            size += sum(g.column(at).num_values for g in groups) * max(LISTED_BYTES, column.length)
        size += about.num_rows * max(8, column.length)
    return max(size, sum(group.total_byte_size for group in groups))


def _spelt_size(cells: pa.Array) -> int:
    """The bytes of its repeated texts, once each has its own."""
    if pa.types.is_struct(cells.type):
        return sum(map(_spelt_size, cells.flatten()))
    if pa.types.is_nested(cells.type):
        return _spelt_size(cells.values)
    if not pa.types.is_dictionary(cells.type) or pa.types.is_primitive(cells.type.value_type):
        return 0
    return int(pc.sum(pc.binary_length(cells.dictionary).take(cells.indices), min_count=0).as_py())


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """As float64, or else as text."""
    if column.type == pa.float32():
        column = column.cast(pa.string())  # So that 0.1 stays 0.1, as in a text file.
        return column.cast(pa.float64())
    if any(test(column.type) for test in NUMBERS):
        return column.cast(pa.float64(), safe=False)
    coded = pc.dictionary_encode(column).unify_dictionaries().combine_chunks()
    texts = pc.utf8_slice_codeunits(_as_texts(coded.dictionary), 0, LONGEST_NUMBER)
    return texts.take(coded.indices)


def _as_texts(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if any(test(kind) for test in SPELT_BY_ARROW):
        return column.cast(pa.string()).fill_null("")
    return pa.chunked_array([["" if cell is None else str(cell) for cell in column.to_pylist()]])


def _unreadable(column: str, holds: str) -> Invalid:
    return Invalid("unreadable_table", f"The column {quoted(column)} holds {holds}.")


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, KeyError, OSError, TypeError, ValueError) as error:
        raise Invalid(
            "unreadable_table", f"The Parquet file cannot be read: {quoted(str(error))}."
        ) from error
