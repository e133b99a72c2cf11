"""The graph of a transferred model's learner: its members' part of the blend.

For one row, time goes by the count of operators, so a member's last scaling is put in its weights.
"""

from dataclasses import replace

import numpy as np

from app.compile.graph import Graph, Value
from app.methods.arrays import Vector
from app.methods.kernel import TAIL
from app.methods.learner import Trees
from app.methods.process import Process, ProcessRegressor
from app.methods.scaling import Standardiser
from app.methods.search import Regressor
from app.methods.transfer import Transfer


def compile_learner(transfer: Transfer) -> bytes:
    """From `features` and `sources`, both as the guard leaves them."""
    sample = transfer.search.sample
    graph = Graph(features=sample.x.shape[1], sources=sample.sources.shape[1])
    parts = [
        emit(graph, member.model, share)
        for member, share in zip(transfer.members, transfer.shares, strict=True)
        if share
    ]
    return graph.finish(graph.op("Sum", *parts))


def emit(graph: Graph, model: Regressor | ProcessRegressor, share: float = 1) -> Value:
    if isinstance(model, Regressor):
        return _regressor(graph, model, share)
    return _process(graph, model, share)


def _scaled(graph: Graph, x: Value, scaler: Standardiser) -> Value:
    return graph.op("Div", graph.op("Sub", x, scaler.centre), scaler.spread)


def _regressor(graph: Graph, regressor: Regressor, share: float) -> Value:
    x, fitted = _scaled(graph, "features", regressor.features), regressor.fitted
    scale, shift = share * regressor.target.spread, share * regressor.target.centre
    if isinstance(fitted, Trees):
        value = (scale * fitted.value + shift) / len(fitted.roots)
        return graph.sum_of_trees(x, replace(fitted, value=value))
    for weights, bias in zip(fitted.weights[:-1], fitted.biases[:-1], strict=True):
        x = graph.op("Relu", graph.affine(x, weights, bias))
    return graph.affine(x, scale * fitted.weights[-1], scale * fitted.biases[-1] + shift)


def _process(graph: Graph, model: ProcessRegressor, share: float) -> Value:
    x, target = "features", model.target
    if model.sources:
        x = graph.op("Concat", x, graph.take("sources", model.sources), axis=1)
    z = _scaled(graph, x, model.inputs)
    if not (logarithm := model.logarithm):
        return _mean(graph, z, model.process, share * target.spread, share * target.centre)
    t = _mean(graph, z, model.process, target.spread, target.centre)
    grown = graph.op("Exp", graph.op("Min", t, logarithm.top))
    return graph.affine(grown, [[share * logarithm.unit]], share * logarithm.origin)


def _mean(graph: Graph, z: Value, process: Process, scale: Vector, shift: Vector) -> Value:
    """`Process.predict`, with the axes (row, draw, labelled row)."""
    kernel, rows = process.kernel, process.rows
    draws, last = graph.integers([1]), graph.integers([2])
    weighted = graph.op("Mul", graph.op("Unsqueeze", z, draws), -2 * kernel.relevance)
    distance = graph.op(
        "Add", graph.op("MatMul", weighted, rows.T), kernel.relevance @ rows.T**2 + 1
    )
    norms = graph.op("MatMul", graph.op("Mul", z, z), kernel.relevance.T)
    distance = graph.op("Add", distance, graph.op("Unsqueeze", norms, last))
    smooth = graph.op("ReduceSum", graph.op("Div", process.weights, distance), last, keepdims=0)
    if kernel.growth.size:
        growth = np.pad(kernel.growth.T, [(rows.shape[1] - kernel.growth.shape[1], 0), (0, 0)])
        heights = graph.op("Exp", graph.op("MatMul", graph.op("Clip", z, -TAIL, TAIL), growth))
        smooth = graph.op("Mul", smooth, heights)
    line = graph.affine(z, scale * process.slopes[:, None], scale * process.intercept + shift)
    return graph.affine(smooth, scale * np.sqrt(kernel.amplitude)[:, None], line)
