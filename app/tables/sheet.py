"""What every format of table gives, and how its faults are put."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from app.errors import Invalid, quoted
from app.methods.arrays import Indices, Matrix
from app.settings import Settings

# In a column of numbers, in any case.
NO_NUMBER = ("", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "null", "none", "?")
# In a column of text, in just these spellings, since Na is sodium and "none" may be a catalyst.
NO_TEXT = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "?")


class Markers:
    """The user's own ways to write that a value is missing."""

    def __init__(self, values: Iterable[str | float] = ()) -> None:
        self.texts, self.numbers = set(), []
        for value in values:
            self.texts.add(text := as_text(value))
            with suppress(ValueError), np.errstate(over="ignore"):
                self.numbers += [float(text), float(np.float32(text))]  # As a tensor may hold it.

    @cached_property
    def in_numbers(self) -> set[str]:
        return {*NO_NUMBER, *(text.lower() for text in self.texts)}


@dataclass(frozen=True)
class Style:
    """How a text file was written."""

    separator: str = ","
    decimal_comma: bool = False
    marked: bool = False
    """Whether Excel may be its reader, which needs a byte-order mark to see UTF-8."""


class Sheet(Protocol):
    """A table whose header has been found."""

    names: list[str]
    title: str | None
    """A worksheet's name."""

    @property
    def positions(self) -> Indices:
        """Where each row stands below the header, from 0. The gaps are empty rows."""
        ...

    def numbers(self, columns: Sequence[int], markers: Markers) -> Matrix:
        """A missing value is NaN."""
        ...

    def texts(self, column: int) -> tuple[list[str], Indices]:
        """The cells `as_text`, each once, and which of them each row has."""
        ...


class FileSheet(Sheet, Protocol):
    """One that can be written back."""

    style: Style
    """Known once `parts` has begun."""

    def parts(self, numbers: Sequence[int]) -> Iterator["FileSheet"]:
        """Its rows, in runs that take little memory. `numbers` are the columns to be read so."""
        ...

    def cells(self) -> list[Any]:
        """Each column, as Arrow's text."""
        ...


def as_text(value: object) -> str:
    """One spelling for what JSON, a workbook and a CSV file each write in their own way."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = "" if value is None else str(value).strip().encode(errors="replace").decode()
    return text.capitalize() if text.lower() in ("true", "false") else text


def cell(position: int, column: str) -> str:
    """Rows are counted from 1, below the header."""
    return f"Row {position + 1}, column {quoted(column)}"


def not_a_number(position: int, column: str, value: object) -> Invalid:
    is_truth = as_text(value) in ("True", "False")
    advice = "Write 1 or 0." if is_truth else "Correct it, or list it in `missing_values`."
    return Invalid(
        "not_a_number", f"{cell(position, column)}: {quoted(value)} is not a number. {advice}"
    )


def no_rows() -> Invalid:
    return Invalid("empty_table", "The table has no rows.")


def check_size(count: int, things: str, limit: str, settings: Settings) -> None:
    if count > getattr(settings, limit):
        raise Invalid(
            f"too_many_{things}",
            f"The table has {count:,} {things}, and the limit is {settings.limit(limit)}.",
        )


def too_large(settings: Settings) -> Invalid:
    limit = settings.limit("max_unpacked_mb")
    return Invalid("table_too_large", f"Unpacked, the table's MB are past {limit}.")
