"""The one way in for users' tables."""

from collections.abc import Sequence

import numpy as np

from app.errors import Invalid
from app.settings import Settings
from app.tables.json_rows import JsonTable, is_bare, read_json
from app.tables.numbers import Numbers

Table = JsonTable | bytes
"""Parsed JSON, or the content of a file."""


def read_table(table: Table, wanted: Sequence[str], settings: Settings) -> Numbers:
    if isinstance(table, bytes):
        from app.tables.csv_file import read_csv  # Loads Arrow, which JSON does without.

        values = read_csv(table, wanted, settings)
    else:
        values = read_json(table, wanted, settings)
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
