"""Nearest neighbours, and the distances to training rows that kernels use too."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.neighbors import KNeighborsRegressor

from app.compile.compiled import unsupported
from app.compile.estimators.rules import Rule, register
from app.compile.graph import Value
from app.compile.source import SourceGraph
from app.compile.verify import made_up
from app.methods.arrays import Matrix

NORMS = {"euclidean": "ReduceL2", "manhattan": "ReduceL1", "chebyshev": "ReduceMax"}


def dense(rows: Any) -> Matrix:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, dtype=float)


def distances(graph: SourceGraph, x: Value, rows: Matrix, metric: str = "euclidean") -> Value:
    """From each difference, so that a distance near 0 keeps its digits."""
    graph.holds(rows.size)
    differences = graph.op("Sub", graph.op("Unsqueeze", x, graph.integers([1])), rows)
    if metric == "chebyshev":
        differences = graph.op("Abs", differences)
    return graph.op(NORMS[metric], differences, graph.integers([2]), keepdims=0)


def near(rows: Any, rng: np.random.Generator) -> Matrix:
    """Made-up rows about the training rows, where a local model varies."""
    rows = dense(rows)
    moves = made_up(rows.shape[1], rng).clip(-10, 10) * rows.std(axis=0) / 3
    moved: Matrix = rng.choice(rows, len(moves)) + moves
    return moved


def _neighbours(graph: SourceGraph, model: Any, x: Value) -> Value:
    if model.effective_metric_ not in NORMS or model.weights not in ("uniform", "distance", None):
        raise unsupported("KNeighborsRegressor with this `metric` or these `weights`")
    targets = model._y.reshape(len(model._y), -1)
    every = distances(graph, x, dense(model._fit_X), model.effective_metric_)
    apart, nearest = graph.ops("TopK", 2, every, graph.integers([model.n_neighbors]), largest=0)
    values = graph.op("Gather", targets[:, graph.output_of(targets.shape[1])], nearest)
    if model.weights != "distance":
        return graph.op("Div", graph.total(values), model.n_neighbors)
    # A row that is a training row takes only that one's target.
    is_same = graph.op("Equal", apart, 0)
    weights = graph.op(
        "Where", graph.take(is_same, [0]), graph.numbers(is_same), graph.op("Div", 1, apart)
    )
    return graph.op("Div", graph.total(graph.op("Mul", values, weights)), graph.total(weights))


def _mend(model: Any) -> None:
    """Its search tree is built again, as it was."""
    fresh = KNeighborsRegressor(**model.get_params()).fit(model._fit_X, model._y)
    model._tree, model._fit_method = fresh._tree, fresh._fit_method


register(
    Rule(
        _neighbours,
        probe=lambda model, rows, rng: near(model._fit_X, rng),
        mend=_mend,
        holds_data=lambda model: True,
        note=lambda model: "Of equally near training rows, it takes the earliest.",
        tolerance=1e-7,
        cause="Equal training rows with different targets leave the neighbours open. ",
    ),
    KNeighborsRegressor,
)
