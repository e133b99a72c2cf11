"""The graph of a calibration."""

import numpy as np

from app.compile.graph import Graph
from app.methods.spaces import Readout


def compile_readout(readout: Readout, *, by_domain: bool = False) -> bytes:
    """`Readout.apply`. With `by_domain`, a last column says which of its biases a row gets."""
    width = len(readout.weights if readout.frequencies is None else readout.frequencies)
    graph = Graph(features=width + by_domain)
    op, across = graph.op, graph.integers([1])
    x = graph.take("features", np.arange(width)) if by_domain else "features"
    if readout.snv:
        x = op("Sub", x, op("ReduceMean", x, across))
        x = op("Div", x, op("Sqrt", op("ReduceMean", op("Mul", x, x), across)))
    if readout.frequencies is not None:
        angles = op("MatMul", x, readout.frequencies)
        waves = op("Sin", op("Concat", angles, op("Add", angles, np.pi / 2), axis=1))
        x = op("Div", waves, np.sqrt(readout.frequencies.shape[1]))
    if not by_domain:
        return graph.finish(graph.affine(x, readout.weights, readout.bias[:1]))
    codes, biases = np.arange(len(readout.bias)), np.r_[readout.bias, np.nan][:, None]
    bias = graph.look_up(graph.take("features", [width]), codes, biases)
    return graph.finish(op("Add", op("MatMul", x, readout.weights), bias))
