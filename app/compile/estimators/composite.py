"""Pipelines, transformers side by side, and transformed targets."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from app.compile.estimators.rules import (
    Rule,
    inverse_transform,
    plain,
    predict,
    probe,
    probe_in_turn,
    register,
    transform,
)
from app.compile.graph import Value
from app.compile.source import SourceGraph
from app.methods.arrays import Matrix


def _steps(pipeline: Any) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]


def _through(graph: SourceGraph, steps: list[Any], x: Value) -> Value:
    for step in steps:
        x = transform(graph, step, x)
    return x


def _predict(graph: SourceGraph, pipeline: Any, x: Value) -> Value:
    *steps, last = _steps(pipeline)
    return predict(graph, last, _through(graph, steps, x))


def _invert(graph: SourceGraph, pipeline: Any, x: Value) -> Value:
    for step in reversed(_steps(pipeline)):
        x = inverse_transform(graph, step, x)
    return x


def _probe_pipeline(pipeline: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    for step in reversed(_steps(pipeline)):
        rows = probe(step, rows, rng)
    return rows


def _weighted(graph: SourceGraph, model: Any, name: str, x: Value) -> Value:
    weight = (model.transformer_weights or {}).get(name)
    return x if weight is None else graph.op("Mul", x, weight)


def _branches(model: Any) -> Iterator[tuple[str, Any, list[int]]]:
    return (branch for branch in model.transformers_ if branch[1] != "drop" and branch[2])


def _mend_columns(model: Any) -> None:
    """Columns go by position, since they may have been given as objects that are not unpickled."""
    places = {name: list(map(int, at)) for name, at in model._transformer_to_input_indices.items()}
    model.transformers_ = [
        (name, FunctionTransformer() if step == "passthrough" else step, places.get(name, []))
        for name, step, _ in model.transformers_
    ]
    model._columns = [places[name] for name, *_ in model.transformers]


def _by_column(graph: SourceGraph, model: Any, x: Value) -> Value:
    parts = {}
    for name, step, columns in _branches(model):
        span = model.output_indices_[name]
        part = _weighted(graph, model, name, transform(graph, step, graph.branch(x, columns)))
        parts[part] = span.stop - span.start
    return graph.join(parts)


def _probe_columns(model: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    inputs = plain(model, rows[:, :0], rng)
    for name, step, columns in _branches(model):
        its = probe(step, rows[:, model.output_indices_[name]], rng)
        if its.shape[1] == len(columns):
            inputs[:, columns] = its
    return inputs


def _united(union: Any) -> dict[str, Any]:
    return {
        name: FunctionTransformer() if step == "passthrough" else step
        for name, step in union.transformer_list
        if step != "drop"
    }


def _union(graph: SourceGraph, union: Any, x: Value) -> Value:
    parts = (_weighted(graph, union, n, transform(graph, s, x)) for n, s in _united(union).items())
    return graph.op("Concat", *parts, axis=1)


def _probe_union(union: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    fitted = [step for step in _united(union).values() if hasattr(step, "n_features_in_")]
    return probe_in_turn(fitted, rows, rng)


def _transformed_target(graph: SourceGraph, model: Any, x: Value) -> Value:
    # A scaler of several targets makes a column for each of them.
    scaled = inverse_transform(graph, model.transformer_, predict(graph, model.regressor_, x))
    count = getattr(model.transformer_, "n_features_in_", 1)
    every = graph.op("Add", scaled, np.zeros(count))
    return graph.take(every, [graph.output_of(count)])


register(
    Rule(
        _predict,
        lambda graph, pipeline, x: _through(graph, _steps(pipeline), x),
        _invert,
        parts=_steps,
        probe=_probe_pipeline,
        learns=False,
    ),
    Pipeline,
)
register(
    Rule(
        transform=_by_column,
        parts=lambda model: [step for _, step, _ in _branches(model)],
        probe=_probe_columns,
        mend=_mend_columns,
    ),
    ColumnTransformer,
)
register(
    Rule(
        transform=_union,
        parts=lambda union: list(_united(union).values()),
        probe=_probe_union,
        learns=False,
    ),
    FeatureUnion,
)
register(
    Rule(
        _transformed_target,
        parts=lambda model: [model.regressor_, model.transformer_],
        probe=lambda model, rows, rng: probe(model.regressor_, rows, rng),
    ),
    TransformedTargetRegressor,
)
