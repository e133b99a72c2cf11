"""Typed columns, and what each of them accepts."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from app.errors import Invalid, quoted
from app.methods.arrays import Matrix


class Column(BaseModel, frozen=True):
    """In a matrix of rows, a missing value is NaN, and a category is its position in `categories`.

    A position past the end stands for a category that is not listed.
    """

    name: str
    alias: str | None = None
    """Another name that a table may have for it."""
    type: Literal["number", "category"] = "number"
    categories: list[str] = []
    takes_others: bool = False
    """Whether it takes a category that is not listed."""
    takes_missing: bool = False
    levels: list[float] | None = None
    """The only numbers that it takes, if they stand for categories."""
    whole: bool = False
    """Whether it takes only whole numbers."""

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)


def number_columns(names: Iterable[str]) -> list[Column]:
    return [Column(name=name) for name in names]


def names_of(columns: Iterable[Column]) -> list[str]:
    return [column.name for column in columns]


def trial_rows(columns: Sequence[Column], count: int) -> Matrix:
    """Made-up rows for a model of which nothing more is known. Most take values near 1."""
    rows = 1 + np.random.default_rng(0).random((count, len(columns)))
    for values, column in zip(rows.T, columns, strict=True):
        if known := column.levels or range(len(column.categories)):
            values[:] = np.resize(known, count)
        elif column.whole:
            values[:] = 1
    return rows


def merged(columns: Iterable[Column]) -> list[Column]:
    """A column for each name, which accepts what all columns of that name accept."""
    found: dict[str, Column] = {}
    for column in columns:
        found[column.name] = _both(found[column.name], column) if column.name in found else column
    return list(found.values())


def _both(one: Column, other: Column) -> Column:
    if one == other:
        return one
    if one.type != other.type:
        raise Invalid(
            "features_mismatch",
            f"{quoted(one.name)} is a number to one source and a category to another. "
            "Leave one of them out.",
        )
    strict = [set(column.categories) for column in (one, other) if not column.takes_others]
    either = dict.fromkeys(chain(one.categories, other.categories))
    levels = [set(column.levels) for column in (one, other) if column.levels is not None]
    return one.changed(
        categories=[name for name in either if all(name in known for known in strict)],
        takes_others=not strict,
        takes_missing=one.takes_missing and other.takes_missing,
        levels=sorted(set.intersection(*levels)) if levels else None,
        whole=one.whole or other.whole,
    )


class Projection:
    """From rows in the columns `ours`, to rows in `theirs`, which may list other categories."""

    def __init__(self, ours: Sequence[Column], theirs: Sequence[Column]) -> None:
        places = {column.name: at for at, column in enumerate(ours)}
        self._positions = np.array([places[column.name] for column in theirs])
        self._codes = {}
        for at, column in enumerate(theirs):
            if column.type == "category":
                known = {name: code for code, name in enumerate(column.categories)}
                listed = ours[places[column.name]].categories
                self._codes[at] = np.array(
                    [*(known.get(c, len(known)) for c in listed), len(known)]
                )

    def __call__(self, rows: Matrix) -> Matrix:
        taken: Matrix = rows[:, self._positions]
        for at, codes in self._codes.items():
            filled = ~np.isnan(taken[:, at])
            taken[filled, at] = codes.take(taken[filled, at].astype(int), mode="clip")
        return taken
