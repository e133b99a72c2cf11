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
from app.tables.sheet import Markers, Style, check_size, no_rows, not_a_number, too_large
from app.tables.text_cells import Marks, to_numbers, to_texts

NUMBERS = pa.types.is_integer, pa.types.is_floating
LONGEST_NUMBER = 100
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
            self.names: list[str] = self._file.schema_arrow.names
        if about.num_rows < 1:
            raise no_rows()
        groups = map(about.row_group, range(about.num_row_groups))
        sizes = sum(group.total_byte_size for group in groups), 8 * about.num_rows * len(self.names)
        if max(sizes) > settings.max_unpacked_mb * MB:
            raise too_large(settings)
        self.positions = np.arange(about.num_rows)
        self._marks, self._part = Marks(), None

    def parts(self) -> Iterator[Self]:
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
            return [columns[name].cast(pa.string()).fill_null("") for name in self.names]

    def _read(self, columns: Sequence[int]) -> dict[str, pa.ChunkedArray]:
        fields = list(map(self._file.schema_arrow.field, columns))
        for field in fields:
            if pa.types.is_nested(field.type):
                raise Invalid(
                    "unreadable_table",
                    f"The column {quoted(field.name)} holds lists. Give each value a column.",
                )
        names = [field.name for field in fields]
        table = self._part or self._file.read(names, use_threads=False)
        if len(table) != len(self.positions):
            raise pa.ArrowInvalid("the count of rows is wrong")
        return {name: table[name] for name in names}

    def numbers(self, columns: Sequence[int], markers: Markers) -> Matrix:
        for field in map(self._file.schema_arrow.field, columns):
            # These are stored as counts of some unit, which would pass for numbers.
            if "duration" in str(field.type) or "pandas.period" in f"{field.type} {field.metadata}":
                raise not_a_number(0, field.name, "a length of time")
        with _reading():
            cells = {name: _plain(column) for name, column in self._read(columns).items()}
        return to_numbers(cells, self.positions, markers, "\t", self._marks)

    def texts(self, column: int) -> tuple[list[str], Indices]:
        with _reading():
            return to_texts(*self._read([column]).values())


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """As float64, or else as text."""
    if column.type == pa.float32():
        column = column.cast(pa.string())  # So that 0.1 stays 0.1, as in a text file.
        return column.cast(pa.float64())
    if any(test(column.type) for test in NUMBERS):
        return column.cast(pa.float64(), safe=False)
    coded = pc.dictionary_encode(column).unify_dictionaries().combine_chunks()
    texts = pc.utf8_slice_codeunits(coded.dictionary.cast(pa.string()), 0, LONGEST_NUMBER)
    return texts.take(coded.indices)


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, KeyError, OSError, UnicodeError) as error:
        raise Invalid(
            "unreadable_table", f"The Parquet file cannot be read: {quoted(str(error))}."
        ) from error
