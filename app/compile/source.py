"""A source's graph, and what building it shows about the columns that it takes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from onnx import TensorProto, numpy_helper

from app.compile.compiled import unsupported
from app.compile.graph import Graph, Value
from app.errors import quoted
from app.methods.arrays import Matrix
from app.outputs import choose_output
from app.tables.columns import Column
from app.tables.sheet import as_text

OTHER = "\0other"
# The numbers that one step of a batch may hold.
BATCH_NUMBERS = 2_000_000
ROUNDING = {"Exp", "Log", "MatMul", "Pow", "ReduceL1", "ReduceL2", "Sin", "Tanh"}


@dataclass
class Slot:
    """One of the model's input columns."""

    texts: dict[str, object] = field(default_factory=dict)
    """Its categories, each with the model's own spelling."""
    levels: list[float] = field(default_factory=list)
    """Numbers that the model reads as categories."""
    spellings: list[float] = field(default_factory=list)
    """Levels in float32, as a table writes them."""
    strict: bool = False
    """Whether the model takes only those categories."""
    whole: bool = False
    blank: object = np.nan
    """What the model knows a missing value as."""
    takes_missing: bool = False
    usual: tuple[float, float] | None = None
    """The centre and spread that a scaler expects."""
    route: list[Value] = field(default_factory=list)
    """The selections that it is in. Columns with one route meet the same steps."""

    def column(self, name: str) -> Column:
        return Column(
            name=name,
            type="category" if self.texts else "number",
            categories=list(self.texts),
            takes_others=bool(self.texts or self.levels) and not self.strict,
            takes_missing=self.takes_missing,
            levels=sorted({*self.levels, *self.spellings}) or None,
            whole=self.whole,
        )


@dataclass(frozen=True)
class Copy:
    """A tensor's column that still holds a slot's values."""

    slot: Slot
    fill: object = None
    """The category that an imputer puts for a missing one."""


def is_text(value: object) -> bool:
    return isinstance(value, str | bool | np.bool_)


class SourceGraph(Graph):
    def __init__(self, width: int, output: str | None, *, is_named: bool = False) -> None:
        super().__init__(features=width)
        self.slots = [Slot() for _ in range(width)]
        self.copies: dict[Value, Sequence[Copy | None]] = {"features": list(map(Copy, self.slots))}
        self.batch_rows = max(1, BATCH_NUMBERS // width)
        self.rounded: list[Value] = []
        self.notes: list[str] = []
        self.needed = list(range(width))
        self._output, self._is_named, self._domains = output, is_named, list[Value]()
        self._branches: dict[Value, tuple[Sequence[int], TensorProto]] = {}

    def output_of(self, count: int) -> int:
        """Which of a predictor's outputs is wanted."""
        return choose_output({"": count}, self._output)[1]

    @contextmanager
    def single_output(self) -> Iterator[None]:
        """For a predictor that has been chosen as the one for the wanted output."""
        output, self._output = self._output, None
        yield
        self._output = output

    def holds(self, numbers: int) -> None:
        """Say that a step holds this many numbers for each row."""
        self.batch_rows = max(1, min(self.batch_rows, BATCH_NUMBERS // max(numbers, 1)))

    def copies_in(self, x: Value, width: int) -> Sequence[Copy | None]:
        return self.copies.get(x, [None] * width)

    def select(self, x: Value, columns: Sequence[int]) -> Value:
        chosen = self.take(x, columns)
        if x in self.copies:
            self.copies[chosen] = [self.copies[x][at] for at in columns]
            for copy in filter(None, self.copies[chosen]):
                copy.slot.route.append(chosen)
        return chosen

    def branch(self, x: Value, columns: Sequence[int]) -> Value:
        """A selection by a step that does not look at the other columns."""
        chosen = self.select(x, columns)
        self._branches[chosen] = columns, self._constants[-1]
        return chosen

    def join(self, parts: Mapping[Value, int]) -> Value:
        """Side by side. Each part has its width."""
        joined = self.op("Concat", *parts, axis=1)
        self.copies[joined] = [copy for part in parts.items() for copy in self.copies_in(*part)]
        self.holds(sum(parts.values()))
        return joined

    def encode(
        self, x: Value, at: int, categories: Sequence[Any], table: ArrayLike, *, strict: bool
    ) -> Value:
        """A column's rows of `table`, which has one for each category and a last for others."""
        column = self.select(x, [at])
        (copy,) = self.copies_in(column, 1)
        rows = {value: row for row, value in enumerate(categories) if not _is_blank(value)}
        if copy is None and (strict or any(map(is_text, rows))):
            raise unsupported("An encoder of values that an earlier step has computed")
        slot = copy.slot if copy else Slot()
        slot.strict |= strict
        keys: dict[float, int]
        if any(map(is_text, rows)):
            # Of two that differ only in outer spaces, a table's cell is the one without.
            for value in sorted(rows, key=lambda value: as_text(value) != str(value)):
                if slot.texts.setdefault(as_text(value), value) != value:
                    self.notes.append(f"Its category {quoted(value)} is read without outer spaces.")
            keys = {at: rows[text] for at, text in enumerate(slot.texts.values()) if text in rows}
        else:
            slot.levels = sorted(map(float, {*slot.levels, *rows}))
            spelt = {float(str(v)): row for v, row in rows.items() if isinstance(v, np.float32)}
            slot.spellings += spelt
            keys = spelt | {float(value): row for value, row in rows.items()}

        blanks = [row for row, value in enumerate(categories) if _is_blank(value)]
        if copy and copy.fill is not None:
            missing = rows.get(copy.fill, -1)
        else:
            missing = blanks[-1] if blanks else -1
            slot.blank = categories[missing] if blanks else slot.blank
        return self.look_up(
            column, [*keys, np.nan], np.take(table, [*keys.values(), missing, -1], 0)
        )

    def is_rounded(self, x: Value) -> bool:
        """Whether its last bits may differ from the original's."""
        rounded = set(self.rounded)
        for node in self._nodes:
            if node.op_type in ROUNDING or rounded.intersection(node.input):
                rounded.update(node.output)
        return x in rounded

    def within_domain(self, x: Value, result: Value) -> Value:
        """Make the prediction NaN where a function of `x` is not finite. A tree would hide that."""
        self._domains.append(self.total(self.op("Mul", self.fill(x, 0, result), 0)))
        return result

    def fill(self, x: Value, value: Value | ArrayLike, otherwise: Value | None = None) -> Value:
        """`value` where `x` is missing."""
        return self.op("Where", self.op("IsNaN", x), value, otherwise or x)

    def finish(self, prediction: Value, properties: dict[str, str] | None = None) -> bytes:
        """If the input is read only by branches, the columns that none takes are left out."""
        readers = [node.output[0] for node in self._nodes if "features" in node.input]
        if all(reader in self._branches for reader in readers) and self._is_named:
            branches = [self._branches[reader] for reader in readers]
            self.needed = sorted({at for columns, _ in branches for at in columns})
            self._widths["features"] = len(self.needed)
            for columns, constant in branches:
                places = np.searchsorted(self.needed, columns)
                constant.CopyFrom(numpy_helper.from_array(places, constant.name))
        return super().finish(self.op("Sum", prediction, *self._domains), properties)

    def allowed(self, rows: Matrix, rng: np.random.Generator) -> Matrix:
        """Made-up rows, changed to hold categories and whole numbers where the model needs them."""
        rows = rows.copy()
        for column, slot in zip(rows.T, self.slots, strict=True):
            if slot.texts:
                column[:] = rng.integers(len(slot.texts) + (not slot.strict), size=len(rows))
            elif slot.levels:
                some = rng.random(len(rows)) < (1 if slot.strict else 0.8)
                column[some] = rng.choice(slot.levels, some.sum())
            if slot.whole:
                column[:] = column.round()
        return rows

    def as_table(self, rows: Matrix) -> pd.DataFrame:
        """Rows as the original model takes them. The columns are numbered."""
        table = pd.DataFrame(rows)
        for at, slot in enumerate(self.slots):
            if slot.texts:
                values = np.array([*slot.texts.values(), OTHER, slot.blank], dtype=object)
                codes = np.nan_to_num(rows[:, at], nan=-1).astype(int)
                table[at] = pd.Series(values[codes], dtype=object)
        return table


def _is_blank(value: object) -> bool:
    return bool(pd.isna(value)) or not as_text(value)
