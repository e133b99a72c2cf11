"""Typed columns, and what each of them accepts."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel

from app.errors import Invalid, listed, quoted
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
    """Whether it takes a category or a level that is not listed."""
    takes_missing: bool = False
    levels: list[float] | None = None
    """The numbers that it knows, if they stand for categories."""
    whole: bool = False
    """Whether it takes only whole numbers."""

    def changed(self, **fields: object) -> Self:
        is_same = all(getattr(self, name) == value for name, value in fields.items())
        return self if is_same else self.model_copy(update=fields)


def number_columns(names: Iterable[str]) -> list[Column]:
    return [Column(name=name) for name in names]


def names_of(columns: Iterable[Column]) -> list[str]:
    return [column.name for column in columns]


def with_names(columns: Sequence[Column], names: Sequence[str]) -> list[Column]:
    return [column.changed(name=name) for column, name in zip(columns, names, strict=True)]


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
    strict = [c for c in (one, other) if (c.type == "category" or c.levels) and not c.takes_others]
    names = dict.fromkeys(chain(one.categories, other.categories))
    levels = sorted({*(one.levels or ()), *(other.levels or ())})
    return one.changed(
        categories=[name for name in names if all(name in c.categories for c in strict)],
        levels=[x for x in levels if all(x in (c.levels or ()) for c in strict)]
        if levels
        else None,
        takes_others=(one.takes_others or other.takes_others) and not strict,
        takes_missing=one.takes_missing and other.takes_missing,
        whole=one.whole or other.whole,
    )


def unlisted_in(columns: Sequence[Column], rows: Matrix, texts: Sequence[Column]) -> list[str]:
    """For a message: the values that a column takes, but does not list.

    `texts` lists the categories of `rows`.
    """
    found = []
    for at, column in enumerate(columns):
        if column.takes_others:
            values = np.unique(rows[~np.isnan(rows[:, at]), at])
            if column.levels is None:
                others = [texts[at].categories[int(code)] for code in values]
                others = [text for text in others if text not in column.categories]
            else:
                others = [f"{value:.15g}" for value in np.setdiff1d(values, column.levels)]
            found += [f"{listed(others)} in {quoted(column.name)}"] if others else []
    return found


class Projection:
    """From rows in the columns `ours`, to rows in `theirs`, which may list other categories."""

    def __init__(self, ours: Sequence[Column], theirs: Sequence[Column]) -> None:
        places = {column.name: at for at, column in enumerate(ours)}
        self.positions = np.array([places[column.name] for column in theirs])
        self.codes = {}
        for at, column in enumerate(theirs):
            if column.type == "category":
                known = {name: code for code, name in enumerate(column.categories)}
                names = ours[places[column.name]].categories
                self.codes[at] = np.array([*(known.get(c, len(known)) for c in names), len(known)])

    def __call__(self, rows: Matrix) -> Matrix:
        taken: Matrix = rows.take(self.positions, axis=1)
        for at, codes in self.codes.items():
            filled = ~np.isnan(taken[:, at])
            taken[filled, at] = codes.take(taken[filled, at].astype(int), mode="clip")
        return taken
