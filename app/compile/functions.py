"""Functions that ONNX has no operator for. Each keeps NaN as NaN."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from onnx import TensorProto
from scipy.interpolate import CubicSpline

from app.compile.graph import Graph, Value
from app.methods.arrays import Vector


def expm1(graph: Graph, x: Value) -> Value:
    """exp(x) − 1 would lose the digits of a small x."""
    grown = graph.op("Exp", x)
    small = graph.op("Mul", graph.op("Tanh", graph.op("Div", x, 2)), graph.op("Add", grown, 1))
    is_small = graph.op("Less", graph.op("Abs", x), 0.5)
    return graph.op("Where", is_small, small, graph.op("Sub", grown, 1))


def log1p(graph: Graph, x: Value) -> Value:
    """What 1 + x rounds away is put back by the first term of a series."""
    one_more = graph.op("Add", x, 1)
    lost = graph.op("Sub", x, graph.op("Sub", one_more, 1))
    return graph.op("Add", graph.op("Log", one_more), graph.op("Div", lost, one_more))


def _padded(columns: Sequence[ArrayLike], width: int, value: float) -> Vector:
    table = np.full((len(columns), width), value, dtype=float)
    for row, values in zip(table, columns, strict=True):
        row[: np.size(values)] = values
    return table.ravel()


def _search(graph: Graph, x: Value, edges: Sequence[Vector]) -> tuple[Value, int]:
    """A binary search, in a flat table with a stretch of the given width for each column."""
    width = 2 ** max(map(len, edges)).bit_length()
    table = graph.op("Identity", _padded(edges, width, np.inf))
    place = graph.op("Expand", graph.integers(width * np.arange(len(edges))), graph.op("Shape", x))
    for step in 2 ** np.arange(width.bit_length() - 1)[::-1]:
        edge = graph.op("Gather", table, graph.op("Add", place, graph.integers(step - 1)))
        passed = graph.op("Cast", graph.op("LessOrEqual", edge, x), to=TensorProto.INT64)
        place = graph.op("Add", place, graph.op("Mul", passed, graph.integers(step)))
    return place, width


def count_edges(graph: Graph, x: Value, edges: Sequence[Vector]) -> Value:
    """For each value, how many of its column's sorted edges are at or below it."""
    place, width = _search(graph, x, edges)
    counts = graph.op("Sub", graph.numbers(place), width * np.arange(len(edges)))
    return graph.op("Add", counts, graph.op("Mul", x, 0))


def _piecewise(
    graph: Graph, x: Value, knots: Sequence[Vector], terms: Sequence[Sequence[Vector]]
) -> Value:
    """Polynomials in the distance from the last knot. `terms` run from the highest power."""
    place, width = _search(graph, x, [column[1:] for column in knots])

    def gathered(columns: Sequence[Vector]) -> Value:
        return graph.op("Gather", _padded(columns, width, 0), place)

    distance, result = graph.op("Sub", x, gathered(knots)), gathered(terms[0])
    for term in terms[1:]:
        result = graph.op("Add", graph.op("Mul", result, distance), gathered(term))
    return result


def interpolate(graph: Graph, x: Value, knots: Sequence[Vector], values: Sequence[Vector]) -> Value:
    """`np.interp`, with knots and values for each column."""
    slopes = [
        np.r_[np.divide(np.diff(v), np.diff(k), np.zeros(len(k) - 1), where=np.diff(k) > 0), 0]
        for k, v in zip(knots, values, strict=True)
    ]
    first = np.array([column[0] for column in knots])
    inside = _piecewise(graph, x, knots, [slopes, values])
    return graph.op("Where", graph.op("Less", x, first), [column[0] for column in values], inside)


def smooth(graph: Graph, x: Value, knots: Vector, values: Vector) -> Value:
    """The cubic spline through a smooth function's values, for `x` within the knots."""
    terms = [[term] for term in CubicSpline(knots, values).c]
    column = graph.op("Reshape", x, graph.integers([-1, 1]))
    return graph.op("Reshape", _piecewise(graph, column, [knots[:-1]], terms), graph.op("Shape", x))
