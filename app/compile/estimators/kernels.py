"""Support vectors, kernel ridge and Gaussian processes. They predict from training rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.svm import SVR, NuSVR

from app.compile.compiled import unsupported
from app.compile.estimators.neighbours import dense, distances, near
from app.compile.estimators.rules import Emit, Rule, register
from app.compile.graph import Value
from app.compile.source import SourceGraph
from app.errors import quoted
from app.methods.arrays import Matrix

KERNELS = (
    *("ConstantKernel", "DotProduct", "ExpSineSquared", "Exponentiation", "Matern"),
    *("Product", "RBF", "RationalQuadratic", "Sum", "WhiteKernel"),
)


def _squared_distances(graph: SourceGraph, x: Value, rows: Matrix) -> Value:
    centre = rows.mean(axis=0)
    x, rows = graph.op("Sub", x, centre), rows - centre
    cross = graph.affine(x, -2 * rows.T, (rows**2).sum(axis=1))
    return graph.op("Max", graph.op("Add", cross, graph.total(graph.op("Mul", x, x))), 0)


def _decay(graph: SourceGraph, x: Value, rate: float) -> Value:
    return graph.op("Exp", graph.op("Mul", x, -rate))


def _pairwise(graph: SourceGraph, model: Any, gamma: float | None, x: Value, rows: Any) -> Value:
    """The kernels that have a name."""
    rows = dense(rows)
    graph.holds(len(rows))
    gamma = 1 / rows.shape[1] if gamma is None else gamma
    if model.kernel in ("poly", "polynomial", "sigmoid"):
        inner = graph.affine(x, gamma * rows.T, 1 if model.coef0 is None else model.coef0)
        if model.kernel == "sigmoid":
            return graph.op("Tanh", inner)
        return graph.op("Pow", inner, 3 if model.degree is None else model.degree)
    match model.kernel:
        case "linear":
            return graph.op("MatMul", x, rows.T)
        case "rbf":
            return _decay(graph, _squared_distances(graph, x, rows), gamma)
        case "laplacian":
            return _decay(graph, distances(graph, x, rows, "manhattan"), gamma)
    return _covariance(graph, model.kernel, x, rows)


def _covariance(graph: SourceGraph, kernel: Any, x: Value, rows: Matrix) -> Value:
    """The kernels that are objects."""
    match name := type(kernel).__name__:
        case "Sum" | "Product":
            parts = (_covariance(graph, part, x, rows) for part in (kernel.k1, kernel.k2))
            return graph.op("Add" if name == "Sum" else "Mul", *parts)
        case "Exponentiation":
            return graph.op("Pow", _covariance(graph, kernel.kernel, x, rows), kernel.exponent)
        case "ConstantKernel" | "WhiteKernel":
            level = np.full(len(rows), getattr(kernel, "constant_value", 0))
            return graph.op("Add", graph.op("Mul", graph.take(x, [0]), 0), level)
        case "DotProduct":
            return graph.affine(x, rows.T, kernel.sigma_0**2)
        case "ExpSineSquared":
            angle = graph.op("Mul", distances(graph, x, rows), np.pi / kernel.periodicity)
            return _decay(
                graph, graph.op("Pow", graph.op("Sin", angle), 2), 2 / kernel.length_scale**2
            )
        case "RBF" | "Matern" | "RationalQuadratic":
            length = np.squeeze(kernel.length_scale)
            return _stationary(graph, kernel, graph.op("Div", x, length), rows / length)
    raise unsupported(f"The kernel {quoted(kernel)}")


def _stationary(graph: SourceGraph, kernel: Any, x: Value, rows: Matrix) -> Value:
    if (nu := getattr(kernel, "nu", np.inf)) == 0.5:
        return _decay(graph, distances(graph, x, rows), 1)
    squared = _squared_distances(graph, x, rows)
    if alpha := getattr(kernel, "alpha", None):
        return graph.op("Pow", graph.op("Add", graph.op("Div", squared, 2 * alpha), 1), -alpha)
    if nu == np.inf:
        return _decay(graph, squared, 0.5)
    if nu not in (1.5, 2.5):
        raise unsupported(f"A Matern kernel with nu={nu}")
    distance = graph.op("Sqrt", graph.op("Mul", squared, 2 * nu))
    series = graph.op("Sum", distance, graph.op("Mul", squared, 5 / 3 * (nu == 2.5)), 1)
    return graph.op("Mul", series, _decay(graph, distance, 1))


def _weighted(graph: SourceGraph, similarities: Value, weights: Any) -> Value:
    """`weights` has a row for each training row."""
    weights = weights.reshape(len(weights), -1)
    return graph.op("MatMul", similarities, weights[:, [graph.output_of(weights.shape[1])]])


def _support(graph: SourceGraph, model: Any, x: Value) -> Value:
    similarities = _pairwise(graph, model, model._gamma, x, model.support_vectors_)
    return graph.op(
        "Add", _weighted(graph, similarities, dense(model.dual_coef_).T), model.intercept_
    )


def _ridge(graph: SourceGraph, model: Any, x: Value) -> Value:
    return _weighted(graph, _pairwise(graph, model, model.gamma, x, model.X_fit_), model.dual_coef_)


def _process(graph: SourceGraph, model: Any, x: Value) -> Value:
    graph.holds(len(model.X_train_))
    count = model.alpha_.size // len(model.alpha_)
    centre = np.broadcast_to(model._y_train_mean, count)[graph.output_of(count)]
    similarities = _covariance(graph, model.kernel_, x, dense(model.X_train_))
    return graph.op(
        "Add", _weighted(graph, similarities, model.alpha_ * model._y_train_std), centre
    )


def _nystroem(graph: SourceGraph, step: Any, x: Value) -> Value:
    similarities = _pairwise(graph, step, step.gamma, x, step.components_)
    return graph.op("MatMul", similarities, step.normalization_.T)


def _rule(rows: Callable[[Any], Any], **methods: Emit) -> Rule:
    return Rule(
        methods.get("predict"),
        methods.get("transform"),
        probe=lambda model, _, rng: near(rows(model), rng),
        holds_data=lambda model: True,
        tolerance=1e-7,
        cause="Its kernel matrix may be near singular, so that it differs even from itself. ",
        needs=tuple(f"sklearn.gaussian_process.kernels.{name}" for name in KERNELS),
    )


register(_rule(lambda model: model.support_vectors_, predict=_support), NuSVR, SVR)
register(_rule(lambda model: model.X_fit_, predict=_ridge), KernelRidge)
register(_rule(lambda model: model.X_train_, predict=_process), GaussianProcessRegressor)
register(_rule(lambda step: step.components_, transform=_nystroem), Nystroem)
