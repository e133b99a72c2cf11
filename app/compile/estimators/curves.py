"""Transformers that bend each column: NumPy's functions, powers and quantiles."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.preprocessing import FunctionTransformer, PowerTransformer, QuantileTransformer

from app.compile.compiled import unsupported
from app.compile.estimators.rules import (
    Rule,
    inverse_transform,
    jittered,
    plain,
    register,
    require_unrounded,
    transform,
    undone,
)
from app.compile.functions import expm1, interpolate, log1p, smooth
from app.compile.graph import Graph, Value
from app.compile.source import SourceGraph
from app.methods.arrays import Matrix, Vector

FUNCTIONS: dict[np.ufunc, Callable[[Graph, Value], Value]] = {
    np.absolute: lambda graph, x: graph.op("Abs", x),
    np.exp: lambda graph, x: graph.op("Exp", x),
    np.exp2: lambda graph, x: graph.op("Pow", 2, x),
    np.expm1: expm1,
    np.log: lambda graph, x: graph.op("Log", x),
    np.log1p: log1p,
    np.log2: lambda graph, x: graph.op("Div", graph.op("Log", x), np.log(2)),
    np.log10: lambda graph, x: graph.op("Div", graph.op("Log", x), np.log(10)),
    np.reciprocal: lambda graph, x: graph.op("Div", 1, x),
    np.sqrt: lambda graph, x: graph.op("Sqrt", x),
    np.square: lambda graph, x: graph.op("Mul", x, x),
}
UFUNCS = "numpy", "numpy._core._multiarray_umath", "numpy.core._multiarray_umath"
# scikit-learn's margin at the ends of a quantile transformer, and its bound on the output.
MARGIN = 1e-7
BOUND = -ndtri(MARGIN - np.spacing(1))
KNOTS = np.linspace(-BOUND - 1, 0, 4000)


def _function(graph: SourceGraph, function: Any, arguments: Any, x: Value) -> Value:
    if function is None:
        return x
    if function not in FUNCTIONS or arguments:
        raise unsupported("A FunctionTransformer with another function than NumPy's plain ones")
    return graph.within_domain(x, FUNCTIONS[function](graph, x))


def _probe_function(step: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    rows = plain(step, rows, rng)
    if step.func in (np.exp, np.exp2, np.expm1):
        return np.tanh(rows)
    return rows if step.func is None else jittered(np.abs(rows), rng)


def _box_cox(graph: Graph, logarithm: Value, powers: Vector) -> Value:
    is_log = np.abs(powers) < np.spacing(1)
    curved = expm1(graph, graph.op("Mul", logarithm, powers))
    return graph.op(
        "Add",
        graph.op("Div", curved, np.where(is_log, 1, powers)),
        graph.op("Mul", logarithm, is_log),
    )


def _undo_box_cox(graph: Graph, y: Value, powers: Vector) -> Value:
    """The logarithm that `_box_cox` was given."""
    is_log = np.abs(powers) < np.spacing(1)
    curved = graph.op("Div", log1p(graph, graph.op("Mul", y, powers)), np.where(is_log, 1, powers))
    return graph.op("Add", curved, graph.op("Mul", y, is_log))


def _mirrored(graph: Graph, x: Value, powers: Vector, half: Callable[[Vector], Value]) -> Value:
    """Yeo and Johnson's curve has the power 2 − λ below zero."""
    return graph.op(
        "Where", graph.op("Less", x, 0), graph.op("Neg", half(2 - powers)), half(powers)
    )


def _power(graph: SourceGraph, step: Any, x: Value) -> Value:
    if step.method == "box-cox":
        y = _box_cox(graph, graph.op("Log", x), step.lambdas_)
    else:
        logarithm = log1p(graph, graph.op("Abs", x))
        y = _mirrored(graph, x, step.lambdas_, lambda powers: _box_cox(graph, logarithm, powers))
    y = graph.within_domain(x, y)
    return transform(graph, step._scaler, y) if step.standardize else y


def _undo_power(graph: SourceGraph, step: Any, y: Value) -> Value:
    y = inverse_transform(graph, step._scaler, y) if step.standardize else y
    if step.method == "box-cox":
        return graph.op("Exp", _undo_box_cox(graph, y, step.lambdas_))
    size = graph.op("Abs", y)
    return _mirrored(graph, y, step.lambdas_, lambda p: expm1(graph, _undo_box_cox(graph, size, p)))


def _at_ends(graph: Graph, x: Value, y: Value, margin: float, ends: Any, values: Any) -> Value:
    """`y`, but `values` where `x` is at the `ends` or within their margin."""
    high, low = ("Greater", "Less") if margin else ("Equal", "Equal")
    y = graph.op("Where", graph.op(high, graph.op("Add", x, margin), ends[-1]), values[-1], y)
    return graph.op("Where", graph.op(low, graph.op("Sub", x, margin), ends[0]), values[0], y)


def _quantile(graph: SourceGraph, step: Any, x: Value) -> Value:
    require_unrounded(graph, step, x)
    knots, shares = step.quantiles_, [step.references_] * step.n_features_in_
    is_normal = step.output_distribution == "normal"
    # Of repeated quantiles, rising finds the last and falling the first.
    rising = interpolate(graph, x, list(knots.T), shares)
    falling = interpolate(
        graph, graph.op("Neg", x), list(-knots[::-1].T), [s[::-1] for s in shares]
    )
    share = graph.op("Div", graph.op("Add", rising, falling), 2)
    share = _at_ends(graph, x, share, MARGIN * is_normal, knots, (0, 1))
    graph.rounded.append(share)
    if not is_normal:
        return share
    # Against the logarithm of the nearer tail, the normal quantile is a gentle curve.
    tail = graph.op("Clip", graph.op("Min", share, graph.op("Sub", 1, share)), ndtr(-BOUND), 0.5)
    z = smooth(graph, graph.op("Log", tail), np.log(ndtr(KNOTS)), KNOTS)
    return graph.fill(
        x, x, graph.op("Where", graph.op("Greater", share, 0.5), graph.op("Neg", z), z)
    )


def _undo_quantile(graph: SourceGraph, step: Any, y: Value) -> Value:
    is_normal = step.output_distribution == "normal"
    if is_normal:
        below = graph.op("Max", graph.op("Neg", graph.op("Abs", y)), KNOTS[0])
        tail = smooth(graph, below, KNOTS, ndtr(KNOTS))
        y = graph.op("Where", graph.op("Greater", y, 0), graph.op("Sub", 1, tail), tail)
    y = graph.op("Add", y, np.zeros(step.n_features_in_))
    x = interpolate(graph, y, [step.references_] * step.n_features_in_, list(step.quantiles_.T))
    return _at_ends(graph, y, x, MARGIN * is_normal, (0, 1), step.quantiles_)


def _probe_quantile(step: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    rows = plain(step, rows, rng)
    rows = undone(step, rows, rng)
    on_knots = rng.random(rows.shape) < 0.2
    picks = rng.integers(len(step.quantiles_), size=rows.shape)
    return np.where(on_knots, np.take_along_axis(step.quantiles_, picks, 0), rows)


register(
    Rule(
        transform=lambda graph, step, x: _function(graph, step.func, step.kw_args, x),
        inverse_transform=lambda graph, s, x: _function(graph, s.inverse_func, s.inv_kw_args, x),
        probe=_probe_function,
        learns=False,
        needs=tuple(f"{module}.{function.__name__}" for module in UFUNCS for function in FUNCTIONS),
    ),
    FunctionTransformer,
)
register(
    Rule(
        transform=_power,
        inverse_transform=_undo_power,
        parts=lambda step: [step._scaler] if step.standardize else [],
        probe=lambda step, rows, rng: undone(step, np.tanh(plain(step, rows, rng) / 3) * 3, rng),
        tolerance=1e-7,
        cause="A PowerTransformer on a column that hardly varies magnifies rounding. ",
    ),
    PowerTransformer,
)
register(
    Rule(
        transform=_quantile,
        inverse_transform=_undo_quantile,
        probe=_probe_quantile,
        # With fewer rows than quantiles, it keeps every value of every column.
        holds_data=lambda step: step.n_quantiles_ < step.n_quantiles,
        note=lambda step: "Its quantiles give away some or all values of each training column.",
    ),
    QuantileTransformer,
)
