"""Showing that a graph predicts as the model that it was made from."""

import numpy as np

from app.compile.compiled import WAY_OUT, Predict
from app.compile.source import SourceGraph
from app.errors import Invalid
from app.methods.arrays import Matrix

PROBE_ROWS = 400
TOLERANCE = 1e-9


def made_up(width: int, rng: np.random.Generator) -> Matrix:
    """Ordinary rows and far ones, for columns of mean 0 and variance 1."""
    sizes = rng.choice([0.01, 1, 1, 3, 100], (PROBE_ROWS, 1))
    rows: Matrix = sizes * rng.standard_normal((PROBE_ROWS, width))
    return rows


def verify(
    graph: SourceGraph,
    compiled: Predict,
    original: Predict,
    rows: Matrix,
    tolerance: float = TOLERANCE,
    cause: str = "",
) -> None:
    """Compare the two on these rows, with missing values in the columns that take them.

    Which those are is found by trial, and noted in the graph's slots.
    """
    rng = np.random.default_rng(0)
    rows = graph.allowed(rows, rng)
    # Far rows can overflow an exponential, and the original may then refuse the whole batch.
    rows = rows[np.isfinite(compiled(rows))]
    if not len(rows):
        raise Invalid("corrupt_model", "The model gives no finite prediction for any row.")
    gaps = rng.random(rows.shape) < rng.choice([0, 0, 0.3], (len(rows), 1))
    rows = np.where(gaps & _takes_missing(graph, original, rows[:1]), np.nan, rows)
    found, expected = compiled(rows), original(rows)

    # Rounding is relative to the terms of a sum, which may be far larger than the sum.
    allowed = tolerance * (np.abs(expected) + np.nanmedian(np.abs(expected)))
    agree = (np.abs(found - expected) <= allowed) | ~np.isfinite(found) & ~np.isfinite(expected)
    if not agree.all():
        raise Invalid(
            "inexact_model",
            f"The compiled model differs from the original on {np.count_nonzero(~agree)} of "
            f"{len(rows)} test rows, so it was not kept. {cause}{WAY_OUT}",
        )


def _takes_missing(graph: SourceGraph, original: Predict, row: Matrix) -> list[bool]:
    routes = [tuple(slot.route) for slot in graph.slots]
    takes = {}
    for route in set(routes):
        try:
            blanked = np.where([route == other for other in routes], np.nan, row)
            takes[route] = bool(np.isfinite(original(blanked)).all())
        except (ValueError, TypeError):
            takes[route] = False
    for slot, route in zip(graph.slots, routes, strict=True):
        slot.takes_missing = takes[route]
    return [slot.takes_missing for slot in graph.slots]
