"""Which labelled rows are replicates, and so are held out together."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from app.errors import quoted
from app.methods.arrays import Indices, Matrix
from app.methods.repeats import NO_ID, rescans
from app.transfer.plan import FEWEST_UNASKED_GROUPS, Plan
from app.transfer.report import Grouping
from app.transfer.rows import Rows


def group(plan: Plan, rows: Rows) -> tuple[Indices, Grouping]:
    """Each row's group. Groups are numbered in the order of their first rows."""
    each = np.arange(len(rows.target))
    links = {}
    if plan.sample_id:
        ids = np.where(rows.ids == NO_ID, -1 - each, rows.ids)
        links[f"the column {quoted(plan.sample_id)}"] = _first_equal(ids)
    if not plan.group:
        # Rows that are mostly missing are equal only in what is not known of them.
        is_blank = np.isnan(rows.rows).mean(axis=1) > 0.5
        values = np.nan_to_num(rows.rows, nan=np.inf) + 0.0
        links["identical features"] = _first_equal(np.c_[values, np.where(is_blank, each, -1)])
        if plan.adapts:
            spectra = rows.rows[:, : plan.spectrum_width]
            links["equal targets with like spectra"] = rescans(spectra, rows.target)
    links = {name: first for name, first in links.items() if (first != each).any()}

    # All links if that leaves enough groups; else each by itself; else none.
    for by in [list(links), *([name] for name in links), []]:
        ends = np.tile(each, len(by) + 1), np.concatenate([each, *(links[name] for name in by)])
        count, groups = connected_components(coo_array((np.ones(len(ends[0])), ends)), False)
        if plan.group or count >= FEWEST_UNASKED_GROUPS:
            break
    shared = np.count_nonzero(np.bincount(groups)[groups] > 1)
    ignored = [name for name, first in links.items() if name not in by and first.any()]
    return groups.astype(int), Grouping(by=by, groups=count, rows=shared, ignored=ignored)


def _first_equal(values: Matrix | Indices) -> Indices:
    _, first, kind = np.unique(values, axis=0, return_index=True, return_inverse=True)
    return first[kind]
