"""Tables with a target, and with a column that tells samples apart."""

import hashlib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from app.errors import Invalid, quoted
from app.methods.arrays import LARGEST, Indices
from app.methods.repeats import NO_LABEL
from app.settings import Settings
from app.tables.columns import loosely
from app.tables.json_rows import is_bare
from app.tables.numbers import Numbers
from app.tables.reader import Sheet, Table, open_table

Target = str | list[Any]
"""A column's name, or its values."""

SAMPLE_ID = re.compile(
    r"(sample|specimen|subject|patient|compound|molecule|material)s?(id|no|nr|number|name|code)?|id"
)
# In just these spellings, since Na is sodium and "none" may be a catalyst.
BLANKS = {"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan"}


def open_labelled(table: Table, columns: list[str], target: Target, settings: Settings) -> Sheet:
    if not isinstance(target, str):
        return open_table(table, columns, settings)
    if is_bare(table) and table:
        raise Invalid("invalid_target", "With bare rows, `target` is the list of its values.")
    if target in columns:
        raise Invalid("invalid_target", f"{quoted(target)} is both the target and a feature.")
    return open_table(table, [*columns, target], settings)


def read_labelled(
    sheet: Sheet, columns: list[str], target: Target, settings: Settings
) -> tuple[Numbers, int]:
    """The columns and then the target, of the rows that have one; and how many rows have none."""
    if isinstance(target, str):
        names, values = [*columns, target], sheet.numbers([*columns, target])
    else:
        names, values = [*columns, "target"], sheet.numbers(columns)
        if len(target) != len(values):
            raise Invalid(
                "invalid_target", f"`target` has {len(target)} values for {len(values)} rows."
            )
        y = open_table([[value] for value in target], ["target"], settings).numbers(["target"])
        values = np.c_[values, y]
    table = Numbers(names, values, np.arange(len(values)))
    labelled = table.take(~np.isnan(values[:, -1]))
    labelled.complete(LARGEST)
    table.refuse_totals()
    return labelled, len(values) - len(labelled.values)


def sample_id_columns(names: Sequence[str]) -> list[str]:
    """Those named like one, and only once. The likeliest come first, and a plain `id` last."""
    ranked = {}
    for name in names:
        match = SAMPLE_ID.fullmatch(re.sub(r"[\W_]", "", name.lower()))
        if match and list(map(loosely, names)).count(loosely(name)) == 1:
            ranked[name] = not match[1], not match[2]
    return sorted(ranked, key=ranked.__getitem__)


def read_labels(sheet: Sheet, column: str) -> Indices:
    """A digest of each cell, so that ids are not stored. 7, 7.0 and " 7" are one label."""

    def digest(cell: object) -> int:
        text = "" if cell is None else str(cell).strip()
        plain = text.casefold().removesuffix(".0").encode(errors="replace")
        # Six bytes are exact in a float.
        found = hashlib.blake2b(plain, digest_size=6).digest()
        return NO_LABEL if text in BLANKS else int.from_bytes(found)

    return np.array([digest(cell) for cell in sheet.cells(column)])
