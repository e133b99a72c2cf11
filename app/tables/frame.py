"""A table's rows as a matrix, and the check that a model's columns accept them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from app.errors import Invalid, listed, quoted
from app.methods.arrays import Indices, Matrix
from app.tables import categories
from app.tables.columns import Column
from app.tables.headers import find, nearest
from app.tables.sheet import Markers, Sheet, cell


@dataclass(frozen=True)
class Frame:
    columns: Sequence[Column]
    values: Matrix
    positions: Indices
    """Where each row stood in the user's table."""
    unlisted: Mapping[int, list[str]] = field(default_factory=dict)
    """By a column's position: the categories whose codes follow those that it lists."""
    limited: Sequence[int] = ()
    """The positions of the columns that are more than plain numbers."""

    def take(self, rows: NDArray[np.bool_]) -> "Frame":
        return replace(self, values=self.values[rows], positions=self.positions[rows])

    def record(self, row: int) -> dict[str, float | str | None]:
        """As a row of JSON would have it."""

        def value(at: int, number: float) -> float | str | None:
            if np.isnan(number):
                return None
            if (column := self.columns[at]).type == "number":
                return number
            return [*column.categories, *self.unlisted.get(at, ())][int(number)]

        return {
            self.columns[at].name: value(at, x) for at, x in enumerate(self.values[row].tolist())
        }

    def learnt(self) -> list[Column]:
        """The columns, where those that take other categories list these rows' too."""
        return [
            column.changed(categories=column.categories + self.unlisted.get(at, []))
            if column.takes_others
            else column
            for at, column in enumerate(self.columns)
        ]

    def accepted(self, largest: float = np.finfo(float).max) -> Matrix:
        """The values, provided that the columns take them, and that none is past `largest`."""
        usable = np.abs(self.values) <= largest
        for at in self.limited:
            column = self.columns[at]
            if column.levels is not None and not column.takes_others:
                usable[:, at] &= np.isin(self.values[:, at], column.levels)
            elif column.whole:
                usable[:, at] &= self.values[:, at] == self.values[:, at].round()
            elif column.type == "category" and not column.takes_others:
                usable[:, at] &= self.values[:, at] < len(column.categories)
        if np.count_nonzero(usable) < usable.size:
            usable |= np.isnan(self.values) & [column.takes_missing for column in self.columns]
            if not usable.all():
                raise self._refusal(*divmod(int(usable.argmin()), len(self.columns)), largest)
        return self.values

    def _refusal(self, row: int, at: int, largest: float) -> Invalid:
        column, value = self.columns[at], self.values[row, at]
        where = cell(self.positions[row], column.name)
        if np.isnan(value):
            return Invalid(
                "missing_value",
                f"{where} has no value, and the source needs one. Fill it in, or remove the row.",
            )
        if abs(value) > largest:
            fault = "infinite" if np.isinf(value) else f"{value:g}, too large to compute with"
            return Invalid("not_finite", f"{where} is {fault}. Correct it, or remove the row.")
        if column.type == "category":
            known = column.categories
            text = self.unlisted[at][int(value) - len(known)]
            hint = f" Did you mean {quoted(guess)}?" if (guess := nearest(text, known)) else ""
        elif column.levels is not None and not column.takes_others:
            text, known, hint = f"{value:.15g}", [f"{level:.15g}" for level in column.levels], ""
        else:
            return Invalid(
                "not_whole", f"{where} is {value:.15g}, and the source takes only whole numbers."
            )
        return Invalid(
            "unknown_category",
            f"{where}: the source does not know {quoted(text)}.{hint} It knows {listed(known)}.",
        )


def read_frame(sheet: Sheet, columns: Sequence[Column], markers: Markers) -> Frame:
    places = find(columns, sheet.names)
    limited = [
        at for at, c in enumerate(columns) if c.type != "number" or c.levels is not None or c.whole
    ]
    if not limited:
        return Frame(columns, _numbers(sheet, places, markers), sheet.positions)
    numeric = [at for at, column in enumerate(columns) if column.type == "number"]
    values, unlisted = np.empty((len(sheet.positions), len(columns))), {}
    if numeric:
        values[:, numeric] = _numbers(sheet, [places[at] for at in numeric], markers)
    for at, column in enumerate(columns):
        if column.type == "category":
            texts, rows = sheet.texts(places[at])
            values[:, at], unlisted[at] = categories.code(texts, rows, column.categories, markers)
    return Frame(columns, values, sheet.positions, unlisted, limited)


def _numbers(sheet: Sheet, places: Sequence[int], markers: Markers) -> Matrix:
    values = sheet.numbers(places, markers)
    if markers.numbers:
        values[np.isin(values, markers.numbers)] = np.nan
    return values
