"""Scalers. Each keeps scikit-learn's order of operations, since a tree may follow it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import preprocessing

from app.compile.estimators.rules import Rule, jittered, plain, register
from app.compile.graph import Value
from app.compile.source import SourceGraph
from app.methods.arrays import Matrix

INVERSES = {"Add": "Sub", "Sub": "Add", "Mul": "Div", "Div": "Mul"}
NORMS = {"l1": "ReduceL1", "l2": "ReduceL2", "max": "ReduceMax"}


def _rule(steps: Callable[[Any], dict[str, Any]], usual: Callable[[Any], Any]) -> Rule:
    """`steps` gives a scaler's operators in order, each with its operand or None to skip it.

    `usual` gives the centre and spread that it expects of each column, if it knows them.
    """

    def transform(graph: SourceGraph, scaler: Any, x: Value) -> Value:
        for copy, *expected in zip(graph.copies.get(x, ()), *usual(scaler), strict=False):
            if copy and expected:
                copy.slot.usual = float(expected[0]), float(expected[1])
        for kind, operand in steps(scaler).items():
            x = x if operand is None else graph.op(kind, x, operand)
        if getattr(scaler, "clip", False):
            held = graph.op("Clip", x, *getattr(scaler, "feature_range", (-1, 1)))
            x = graph.fill(x, x, held)
        return x

    def invert(graph: SourceGraph, scaler: Any, x: Value) -> Value:
        for kind, operand in reversed(steps(scaler).items()):
            x = x if operand is None else graph.op(INVERSES[kind], x, operand)
        return x

    def unscaled(scaler: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
        return np.asarray(np.nan_to_num(scaler.inverse_transform(plain(scaler, rows, rng))))

    return Rule(transform=transform, inverse_transform=invert, probe=unscaled)


def _unless_constant(centre: Any, scale: Any) -> tuple[Any, ...]:
    """scikit-learn gives a constant column the scale 1."""
    return () if centre is None or scale is None else (centre, np.where(scale == 1, 0, scale))


def _normalised(graph: SourceGraph, scaler: Any, x: Value) -> Value:
    norm = graph.op(NORMS[scaler.norm], graph.op("Abs", x), graph.integers([1]))
    is_zero = graph.op("Less", norm, 10 * np.finfo(float).eps)
    return graph.op("Div", x, graph.op("Where", is_zero, 1, norm))


register(
    _rule(
        lambda s: {"Sub": s.mean_ if s.with_mean else None, "Div": s.scale_},
        lambda s: _unless_constant(s.mean_, s.scale_),
    ),
    preprocessing.StandardScaler,
)
register(
    _rule(
        lambda s: {"Sub": s.center_, "Div": s.scale_},
        lambda s: _unless_constant(s.center_, s.scale_),
    ),
    preprocessing.RobustScaler,
)
register(
    _rule(
        lambda s: {"Mul": s.scale_, "Add": s.min_},
        lambda s: (s.data_min_ + s.data_range_ / 2, s.data_range_ / 4),
    ),
    preprocessing.MinMaxScaler,
)
register(_rule(lambda s: {"Div": s.scale_}, lambda s: ()), preprocessing.MaxAbsScaler)
register(
    Rule(transform=_normalised, probe=lambda s, rows, rng: jittered(plain(s, rows, rng), rng)),
    preprocessing.Normalizer,
)
register(
    Rule(transform=lambda graph, s, x: graph.numbers(graph.op("Greater", x, s.threshold))),
    preprocessing.Binarizer,
)
