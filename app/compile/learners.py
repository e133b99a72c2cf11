"""The graph of a transferred model's learner: its members' part of the blend."""

import numpy as np

from app.compile.graph import Graph, Value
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
        graph.op("Mul", emit(graph, member.model), share)
        for member, share in zip(transfer.members, transfer.shares, strict=True)
        if share
    ]
    return graph.finish(graph.op("Sum", *parts))


def emit(graph: Graph, model: Regressor | ProcessRegressor) -> Value:
    return _regressor(graph, model) if isinstance(model, Regressor) else _process(graph, model)


def _scaled(graph: Graph, x: Value, scaler: Standardiser) -> Value:
    return graph.op("Div", graph.op("Sub", x, scaler.centre), scaler.spread)


def _unscaled(graph: Graph, x: Value, scaler: Standardiser) -> Value:
    return graph.op("Add", graph.op("Mul", x, scaler.spread), scaler.centre)


def _regressor(graph: Graph, regressor: Regressor) -> Value:
    x, fitted = _scaled(graph, "features", regressor.features), regressor.fitted
    if isinstance(fitted, Trees):
        x = graph.trees(x, fitted)
    else:
        for depth, layer in enumerate(zip(fitted.weights, fitted.biases, strict=True)):
            x = graph.affine(graph.op("Relu", x) if depth else x, *layer)
    return _unscaled(graph, x, regressor.target)


def _process(graph: Graph, model: ProcessRegressor) -> Value:
    x = "features"
    if model.sources:
        sources = graph.take("sources", model.sources)
        x = graph.op("Concat", x, sources, axis=1)
    t = _unscaled(graph, _mean(graph, _scaled(graph, x, model.inputs), model.process), model.target)
    if logarithm := model.logarithm:
        grown = graph.op("Exp", graph.op("Min", t, logarithm.top))
        return graph.op("Add", graph.op("Mul", grown, logarithm.unit), logarithm.origin)
    return t


def _mean(graph: Graph, z: Value, process: Process) -> Value:
    """`Process.predict`, with the axes (row, draw, labelled row)."""
    kernel, rows = process.kernel, process.rows
    draws, last = graph.integers([1]), graph.integers([2])
    weighted = graph.op("Mul", graph.op("Unsqueeze", z, draws), -2 * kernel.relevance)
    distance = graph.affine(weighted, rows.T, kernel.relevance @ rows.T**2 + 1)
    norms = graph.op("MatMul", graph.op("Mul", z, z), kernel.relevance.T)
    distance = graph.op("Add", distance, graph.op("Unsqueeze", norms, last))
    smooth = graph.op("ReduceSum", graph.op("Div", process.weights, distance), last, keepdims=0)
    if kernel.growth.size:
        growth = np.pad(kernel.growth.T, [(rows.shape[1] - kernel.growth.shape[1], 0), (0, 0)])
        heights = graph.op("Exp", graph.op("MatMul", graph.op("Clip", z, -TAIL, TAIL), growth))
        smooth = graph.op("Mul", smooth, heights)
    line = graph.affine(z, process.slopes[:, None], process.intercept)
    return graph.op("Add", graph.op("MatMul", smooth, np.sqrt(kernel.amplitude)[:, None]), line)
