"""The one way in for users' tables."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from app.errors import Invalid
from app.methods.arrays import Matrix
from app.settings import Settings
from app.tables.json_rows import JsonSheet, JsonTable, is_bare
from app.tables.numbers import Numbers

Table = JsonTable | bytes
"""Parsed JSON, or the content of a file."""


class Sheet(Protocol):
    """A table whose header has been found."""

    names: list[str]

    def numbers(self, wanted: Sequence[str]) -> Matrix:
        """An empty cell is NaN."""
        ...

    def cells(self, name: str) -> list[object]:
        """As they were sent."""
        ...


def open_table(table: Table, expected: Sequence[str], settings: Settings) -> Sheet:
    """The `expected` names find a file's header, and stand for that of bare rows."""
    if isinstance(table, bytes):
        from app.tables.csv_file import CsvSheet  # Loads Arrow, which JSON does without.

        return CsvSheet(table, expected, settings)
    return JsonSheet(table, expected, settings)


def read_table(table: Table, wanted: Sequence[str], settings: Settings) -> Numbers:
    values = open_table(table, wanted, settings).numbers(wanted)
    return Numbers(wanted, values, np.arange(len(values)))


def names_for_unnamed(table: Table, columns: list[str], features: list[str] | None) -> list[str]:
    """What the table calls the columns of a model that knows them only by position."""
    if features is None and is_bare(table):
        return columns
    if features is None or len(features) != len(columns):
        raise Invalid(
            "features_needed",
            f"The model's {len(columns)} columns have no names. "
            f"Give `features`: the table's {len(columns)} names for them, in the model's order.",
        )
    return features
