"""Tables with a target, and with a column that tells samples apart."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from app.errors import Invalid, quoted
from app.methods.arrays import LARGEST, Indices
from app.methods.repeats import NO_ID
from app.settings import Settings
from app.tables.columns import Column, names_of
from app.tables.frame import Frame, read_frame
from app.tables.headers import locate, loosely
from app.tables.json_rows import is_bare
from app.tables.reader import Table, open_table
from app.tables.sheet import NO_TEXT, Markers, Sheet
from app.tables.suspects import refuse_totals

Target = str | list[Any]
"""A column's name, or its values."""

SAMPLE_ID = re.compile(
    r"(sample|specimen|subject|patient|compound|molecule|material)s?(id|no|nr|number|name|code)?|id"
)


def open_labelled(
    table: Table, columns: Sequence[Column], target: Target, settings: Settings, sheet: str | None
) -> Sheet:
    if not isinstance(target, str):
        return open_table(table, columns, settings, sheet)
    if is_bare(table) and table:
        raise Invalid("invalid_target", "With bare rows, `target` is the list of its values.")
    if target in names_of(columns):
        raise Invalid("invalid_target", f"{quoted(target)} is both the target and a feature.")
    return open_table(table, [*columns, Column(name=target)], settings, sheet)


def read_labelled(
    sheet: Sheet, columns: Sequence[Column], target: Target, markers: Markers, settings: Settings
) -> Frame:
    """The columns and then the target, of the rows that have one."""
    if isinstance(target, str):
        table = read_frame(sheet, [*columns, Column(name=target)], markers)
    else:
        table, last = read_frame(sheet, columns, markers), [Column(name="target")]
        if len(target) != len(table.values):
            raise Invalid(
                "invalid_target", f"`target` has {len(target)} values for {len(table.values)} rows."
            )
        y = read_frame(open_table([[value] for value in target], last, settings), last, markers)
        table = replace(table, columns=[*columns, *last], values=np.c_[table.values, y.values])
    refuse_totals(table)
    labelled = table.take(~np.isnan(table.values[:, -1]))
    labelled.accepted(LARGEST)
    return labelled


def sample_id_columns(names: Sequence[str]) -> list[str]:
    """Those named like one, and only once. The likeliest come first, and a plain `id` last."""
    ranked = {}
    for name in names:
        match = SAMPLE_ID.fullmatch(re.sub(r"[\W_]", "", name.lower()))
        if match and list(map(loosely, names)).count(loosely(name)) == 1:
            ranked[name] = not match[1], not match[2]
    return sorted(ranked, key=ranked.__getitem__)


def read_sample_ids(sheet: Sheet, column: str, table: Frame) -> Indices:
    """A digest of each row's cell, so that ids are not stored. 7, 7.0 and " 7" are one label."""

    def digest(text: str) -> int:
        # Six bytes are exact in a float.
        found = hashlib.blake2b(text.casefold().removesuffix(".0").encode(), digest_size=6)
        return NO_ID if text in NO_TEXT else int.from_bytes(found.digest())

    texts, rows = sheet.texts(*locate([column], sheet.names))
    return np.array(
        [digest(texts[at]) for at in rows[sheet.positions.searchsorted(table.positions)]]
    )
