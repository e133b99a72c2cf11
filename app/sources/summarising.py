"""From a labelled table to its summary, on its owner's machine, a run of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from app.errors import Invalid, listed, quoted
from app.methods import summary as summaries
from app.methods.arrays import Matrix
from app.methods.moments import Tally
from app.methods.spaces import Preparation
from app.methods.summary import Summary
from app.models.summary_file import SummaryFile
from app.settings import Settings
from app.sources.census import Census, Run
from app.tables.categories import holds_numbers
from app.tables.columns import number_columns
from app.tables.grids import grid_in
from app.tables.headers import is_named, locate
from app.tables.labelled import read_labelled, read_sample_ids, sample_id_columns
from app.tables.reader import open_file
from app.tables.sheet import Markers
from app.tables.suspects import refuse_flat, refuse_sentinels

# If this share of the columns are wavelengths, the others are taken for other properties.
SPECTRAL = 0.8


@dataclass(frozen=True)
class Order:
    """What the owner asks for."""

    target: str
    preparation: Preparation = field(default_factory=Preparation)
    rbf: bool = False
    like: SummaryFile | None = None
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    group: str | None = None
    sheet: str | None = None
    missing_values: Sequence[str] = ()
    real_values: Sequence[float] = ()


@dataclass(frozen=True)
class Outcome:
    file: SummaryFile
    rows_without_target: int
    columns_left_out: list[str]


def summarise(file: BinaryIO, order: Order, settings: Settings) -> Outcome:
    table = _Table(file, order, settings)
    names, preparation = table.features, order.preparation
    if (preparation.window or 0) > len(names):
        raise Invalid("invalid_request", f"--window is wider than the {len(names)} columns.")
    tally, census = Tally(len(names) + 1), Census([*names, order.target])
    for run in table.runs(checked=False):
        prepared = np.c_[preparation.apply(run.rows[:, :-1]), run.rows[:, -1]]
        tally.add(prepared)
        census.add(run, prepared)
    census.require_disguised(tally, table.group)

    counts = census.samples, census.distinct_rows(tally)
    summary = summaries.linear_summary(tally, preparation, *counts)
    if (frequencies := _frequencies(summary, order, census.distinct_rows(tally))) is not None:
        again = (run.rows for run in table.runs())
        summary = summaries.with_rbf(summary, tally, again, frequencies, *counts)
    for kernel, moments in summary.kernels.items():
        census.require_company(table.runs(), summary.space(kernel), moments)
    like = order.like
    made = SummaryFile(
        like.columns if like else names, like.target if like else order.target, summary
    )
    return Outcome(made, table.rows - tally.count, table.left_out)


def _frequencies(summary: Summary, order: Order, rows: int) -> Matrix | None:
    most = summaries.most_frequencies(rows, len(summary.scale))
    if not order.like:
        return summaries.draw_frequencies(summary, most) if order.rbf else None
    shared = order.like.summary.frequencies
    if shared is not None and shared.shape[1] > most:
        raise Invalid(
            "too_few_rows",
            "That summary's RBF map is too large for this table, whose rows it could give away. "
            "Summarise the smallest table first, and the others --like it.",
        )
    return shared


class _Table:
    def __init__(self, file: BinaryIO, order: Order, settings: Settings) -> None:
        self._order, self._settings, self._markers = order, settings, Markers(order.missing_values)
        named = [order.target, *order.include, *order.exclude, *filter(None, [order.group])]
        expected = number_columns([*named, *(order.like.columns if order.like else [])])
        self._sheet = open_file(file, expected, settings, order.sheet)
        names = self._sheet.names
        (self._target,) = locate([order.target], names)
        excluded = {self._target, *locate(order.exclude, names)}
        ids = sample_id_columns([name for at, name in enumerate(names) if at not in excluded])
        self.group = order.group or next(iter(ids), None)
        if order.like:
            self._places = locate(order.like.columns, names)
        else:
            marks = locate(list(dict.fromkeys([*ids, *filter(None, [order.group])])), names)
            self._places = self._likely({*excluded, *marks}, locate(order.include, names))
        if self._target in self._places:
            raise Invalid("invalid_target", f"{quoted(order.target)} is the target and a feature.")
        self.features = [names[at] for at in self._places]
        used = {self._target, *self._places}
        self.left_out = [name for at, name in enumerate(names) if at not in used and name.strip()]

    def _likely(self, barred: set[int], included: list[int]) -> list[int]:
        """The wavelengths if there are any, and else every named column of numbers."""
        names = self._sheet.names
        free = [at for at, name in enumerate(names) if at not in barred and _is_named(name)]
        grid = {free[at]: point for at, point in grid_in([names[at] for at in free]).items()}
        if grid and len(grid) >= SPECTRAL * len(free):
            falls = bool((np.diff(list(grid.values())) < 0).all())
            found = sorted(grid, key=grid.__getitem__, reverse=falls)
        else:
            first = next(self._sheet.parts([self._target]))
            found = [at for at in free if holds_numbers(*first.texts(at), self._markers)]
        others = [at for at in dict.fromkeys(included) if at not in found]
        if others and grid and self._order.preparation != Preparation():
            raise Invalid(
                "invalid_request",
                f"{listed([names[at] for at in others])} would be prepared as part of the "
                "spectrum. Leave out --include, or the options for spectra.",
            )
        if not (found := found + others):
            raise Invalid("missing_column", "Beside the target, no column holds numbers.")
        return found

    def runs(self, *, checked: bool = True) -> Iterator[Run]:
        """The rows that have a target, from the start."""
        columns, target = number_columns(self.features), self._sheet.names[self._target]
        self.rows = 0
        for part in self._sheet.parts([*self._places, self._target]):
            self.rows += len(part.positions)
            frame = read_labelled(part, columns, target, self._markers, self._settings)
            if not len(frame.values):
                continue
            if not checked:
                refuse_sentinels(frame, self._order.real_values, None)
                refuse_flat(frame, len(columns) * self._order.preparation.snv)
            ids = read_sample_ids(part, self.group, frame) if self.group else None
            yield Run(frame.values, frame.positions, ids)


def _is_named(name: str) -> bool:
    """pandas writes an index without a name, and gives it this one when it reads it back."""
    return is_named(name) and not name.startswith("Unnamed: ")
