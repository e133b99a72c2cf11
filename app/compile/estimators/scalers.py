"""Scalers. Each keeps scikit-learn's order of operations, since a tree may follow it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from app.compile.estimators.rules import Rule, register
from app.compile.graph import Graph, Value
from app.methods.arrays import Matrix

INVERSES = {"Add": "Sub", "Sub": "Add", "Mul": "Div", "Div": "Mul"}


def _rule(steps: Callable[[Any], dict[str, Any]], usual: Callable[[Any], Any]) -> Rule:
    """`steps` gives a scaler's operators in order, each with its operand or None to skip it."""

    def transform(graph: Graph, scaler: Any, x: Value) -> Value:
        for kind, operand in steps(scaler).items():
            x = x if operand is None else graph.op(kind, x, operand)
        if getattr(scaler, "clip", False):
            x = graph.op("Clip", x, *getattr(scaler, "feature_range", (-1, 1)))
        return x

    def invert(graph: Graph, scaler: Any, x: Value) -> Value:
        for kind, operand in reversed(steps(scaler).items()):
            x = x if operand is None else graph.op(INVERSES[kind], x, operand)
        return x

    def unscaled(scaler: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
        return np.asarray(scaler.inverse_transform(rows))

    return Rule(transform, invert, probe=unscaled, usual=usual)


def _unless_constant(centre: Any, scale: Any) -> tuple[Any, Any] | None:
    """scikit-learn gives a constant column the scale 1."""
    return None if centre is None or scale is None else (centre, np.where(scale == 1, 0, scale))


register(
    _rule(
        lambda s: {"Sub": s.mean_ if s.with_mean else None, "Div": s.scale_},
        lambda s: _unless_constant(s.mean_, s.scale_),
    ),
    StandardScaler,
)
register(
    _rule(
        lambda s: {"Sub": s.center_, "Div": s.scale_},
        lambda s: _unless_constant(s.center_, s.scale_),
    ),
    RobustScaler,
)
register(
    _rule(
        lambda s: {"Mul": s.scale_, "Add": s.min_},
        lambda s: (s.data_min_ + s.data_range_ / 2, s.data_range_ / 4),
    ),
    MinMaxScaler,
)
register(_rule(lambda s: {"Div": s.scale_}, lambda s: None), MaxAbsScaler)
