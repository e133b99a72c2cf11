"""Which of a table's columns and rows a job uses, and why it leaves out the others."""

import numpy as np

from app.methods.arrays import Vector
from app.methods.encoding import FEWEST_ROWS, common_levels
from app.models.manifest import ADAPTED
from app.tables.columns import Column
from app.tables.frame import Frame
from app.tables.headers import find, is_named, loosely
from app.tables.sheet import Sheet
from app.transfer.plan import LeftColumn, LeftRows, Plan, Usage, UsedColumn

MOST_LISTED = 100
LEARNERS = "learners"


def describe(
    sheet: Sheet, table: Frame, plan: Plan, *, with_target: bool, blank: Frame | None = None
) -> Usage:
    """`with_target` says that the table's last column was one of the sheet's.

    The `blank` rows have no target, and are used all the same.
    """
    count = len(plan.columns)
    places = find(table.columns[: count + with_target], sheet.names)
    readers = {source.model: set(source.columns) for source in plan.sources}
    readers[ADAPTED] = {plan.names[plan.adapted_width - 1]} if plan.domain else set()
    readers[LEARNERS] = set(plan.features)
    used = [
        _used(
            plan,
            column,
            sheet.names[place],
            values,
            [reader for reader, names in readers.items() if column.name in names],
        )
        for column, place, values in zip(plan.columns, places, table.values.T, strict=False)
    ]
    read, last = set(places), max(places)
    left = [
        LeftColumn(name=name, reason=_why_left(name, plan))
        for at, name in enumerate(sheet.names)
        if at not in read and (is_named(name) or at < last)
    ]
    taken = np.union1d(table.positions, (blank or table).positions)
    gaps = {
        "It is empty.": np.setdiff1d(np.arange(sheet.positions[-1]), sheet.positions),
        "It has no target.": np.setdiff1d(sheet.positions, taken),
    }
    return Usage(
        sheet=sheet.title,
        columns=used,
        target=sheet.names[places[-1]] if with_target else None,
        columns_left_out=left,
        rows=len(taken),
        rows_left_out=[
            LeftRows(reason=reason, count=len(rows), rows=(rows[:MOST_LISTED] + 1).tolist())
            for reason, rows in gaps.items()
            if len(rows)
        ],
    )


def _used(
    plan: Plan, column: Column, header: str, values: Vector, readers: list[str]
) -> UsedColumn:
    seen, note = values[~np.isnan(values)], None
    if LEARNERS in readers and not plan.extends:
        if len(levels := set(seen.tolist())) < 2:
            note = f"It has {'one' if len(levels) else 'no'} value, so it teaches nothing."
        elif column.type == "category" and (rare := len(levels) - len(common_levels(seen))):
            note = (
                f"{rare} of its {len(levels)} categories count as one for the learners, which "
                f"tell apart only the commonest, with {FEWEST_ROWS} rows or more."
            )
    return UsedColumn(
        name=column.name,
        header=header,
        type=column.type,
        read_by=readers,
        missing=len(values) - len(seen),
        note=note,
    )


def _why_left(name: str, plan: Plan) -> str:
    if not name.strip():
        return "It has no name."
    if plan.sample_id and loosely(name) == loosely(plan.sample_id):
        return "It only tells samples apart."
    return "No source reads it, and it is not among `features`."
