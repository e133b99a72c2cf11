"""A `check` table: rows, with the predictions that the model's owner got for them."""

from dataclasses import dataclass

import numpy as np

from app.errors import Invalid, listed
from app.methods.arrays import Indices, Matrix, Vector
from app.methods.repeats import COARSEST, rounding_of
from app.models.protocol import Model
from app.settings import Settings
from app.tables.columns import Column, with_names
from app.tables.frame import read_frame
from app.tables.headers import find, loosely
from app.tables.json_rows import is_bare
from app.tables.reader import Table, open_table
from app.tables.sheet import Markers, Sheet

ANSWERS = "prediction", "predictions", "predicted", "expected"
# Allows for float32.
TOLERANCE = 1e-5
FEWEST_TO_VOUCH = 5


@dataclass(frozen=True)
class Check:
    rows: Matrix
    expected: Vector
    positions: Indices

    async def compare(self, model: Model) -> None:
        found, expected = await model.predict(self.rows), self.expected
        size = np.abs(expected) + expected.std()
        spread = expected.std() or size
        rounding = np.minimum(rounding_of(expected[:, None])[:, 0], COARSEST * spread)
        if len(wrong := np.flatnonzero(~(np.abs(found - expected) <= TOLERANCE * size + rounding))):
            row = wrong[0]
            raise Invalid(
                "check_failed",
                f"The model differs from `check` on {len(wrong)} of {len(found)} rows. For row "
                f"{self.positions[row] + 1} it gives {found[row]:.8g}, not {expected[row]:.8g}. "
                "See that the columns are in its order and units, and that none was rounded. "
                "A scikit-learn model is given float64, and may answer otherwise for float32.",
            )


def read_check(table: Table, columns: list[Column], named: bool, settings: Settings) -> Check:
    try:
        sheet = open_table(table, [*columns, Column(name=ANSWERS[0])], settings)
        if not named and not is_bare(table):
            columns = _by_position(sheet, columns)
        frame = read_frame(sheet, [*columns, _answers(sheet, columns)], Markers())
        values = frame.accepted()
    except Invalid as refusal:
        raise Invalid(refusal.code, f"`check`: {refusal.detail}") from None
    return Check(values[:, :-1], values[:, -1], frame.positions)


def require_check(check: Check | None, why_untried: str) -> None:
    if check is None or len(np.unique(check.expected)) < FEWEST_TO_VOUCH:
        raise Invalid(
            "unsupported_version",
            f"{why_untried} Send a `check` table with it: {FEWEST_TO_VOUCH} or more rows, with the "
            "different values of `prediction` that it gave for them there.",
        )


def _by_position(sheet: Sheet, columns: list[Column]) -> list[Column]:
    names = [name for name in sheet.names if name.strip() and loosely(name) not in ANSWERS]
    if len(names) - len(columns) not in (0, 1):
        raise Invalid(
            "features_needed",
            f"The model's {len(columns)} columns have no names. Give `features`, or a table of "
            "just those columns, in order, and the prediction.",
        )
    return with_names(columns, names[: len(columns)])


def _answers(sheet: Sheet, columns: list[Column]) -> Column:
    taken = set(find(columns, sheet.names))
    others = [name for at, name in enumerate(sheet.names) if at not in taken and name.strip()]
    likely = [name for name in others if loosely(name) in ANSWERS] or others
    if len(likely) != 1:
        fault = f"one of {listed(likely)}" if likely else "missing"
        raise Invalid("missing_column", f"The model's answers are {fault}. Call them `prediction`.")
    return Column(name=likely[0])
