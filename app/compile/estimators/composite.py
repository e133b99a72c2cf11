"""Pipelines and transformed targets."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from app.compile.estimators.rules import Rule, emit, probe, register, rule_for, unsupported, usual
from app.compile.graph import Graph, Value
from app.methods.arrays import Matrix

# What a target may be transformed by, and what undoes it.
FUNCTIONS = ("log", "log1p", "log2", "sqrt", "exp", "expm1", "exp2", "square", "reciprocal")
INVERSES: dict[object, Callable[[Graph, Value], Value]] = {
    None: lambda graph, x: x,
    np.exp: lambda graph, x: graph.op("Exp", x),
    # exp(x) − 1 would lose the digits of a small x.
    np.expm1: lambda graph, x: graph.op(
        "Mul", graph.op("Tanh", graph.op("Div", x, 2)), graph.op("Add", graph.op("Exp", x), 1)
    ),
    np.exp2: lambda graph, x: graph.op("Pow", 2, x),
    np.square: lambda graph, x: graph.op("Mul", x, x),
    np.reciprocal: lambda graph, x: graph.op("Div", 1, x),
}


def _steps(pipeline: Any) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def _pipeline(graph: Graph, pipeline: Any, x: Value) -> Value:
    for step in _steps(pipeline):
        x = emit(graph, step, x)
    return x


def _invert(graph: Graph, transformer: Any, x: Value) -> Value:
    invert = rule_for(transformer).invert
    if invert is None:
        raise unsupported(f"{type(transformer).__name__} on the target")
    return invert(graph, transformer, x)


def _invert_pipeline(graph: Graph, pipeline: Any, x: Value) -> Value:
    for step in reversed(_steps(pipeline)):
        x = _invert(graph, step, x)
    return x


def _probe_pipeline(pipeline: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    for step in reversed(_steps(pipeline)):
        rows = probe(step, rows, rng)
    return rows


def _function(graph: Graph, transformer: Any, x: Value) -> Value:
    if transformer.func is not None:
        raise unsupported("FunctionTransformer on the features")
    return x


def _invert_function(graph: Graph, transformer: Any, x: Value) -> Value:
    if transformer.inverse_func not in INVERSES or transformer.inv_kw_args:
        raise unsupported(f"The inverse function {transformer.inverse_func!r}")
    return INVERSES[transformer.inverse_func](graph, x)


def _transformed_target(graph: Graph, model: Any, x: Value) -> Value:
    return _invert(graph, model.transformer_, emit(graph, model.regressor_, x))


register(
    Rule(_pipeline, _invert_pipeline, _steps, _probe_pipeline, lambda p: usual(_steps(p)[0])),
    Pipeline,
)
register(
    Rule(
        _function,
        _invert_function,
        needs=tuple(
            f"{module}.{name}"
            for module in ("numpy", "numpy._core._multiarray_umath", "numpy.core._multiarray_umath")
            for name in FUNCTIONS
        ),
    ),
    FunctionTransformer,
)
register(
    Rule(
        _transformed_target,
        parts=lambda model: [model.regressor_, model.transformer_],
        probe=lambda model, rows, rng: probe(model.regressor_, rows, rng),
        usual=lambda model: usual(model.regressor_),
    ),
    TransformedTargetRegressor,
)
