"""Multi-layer perceptrons."""

from typing import Any

from sklearn.neural_network import MLPRegressor

from app.compile.compiled import unsupported
from app.compile.estimators.rules import Rule, register
from app.compile.graph import Value
from app.compile.source import SourceGraph

# The Poisson loss ends in "exp".
ACTIVATIONS = {
    "identity": "Identity",
    "relu": "Relu",
    "tanh": "Tanh",
    "logistic": "Sigmoid",
    "exp": "Exp",
}


def _network(graph: SourceGraph, model: Any, x: Value) -> Value:
    activations = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
    for weights, bias, activation in zip(model.coefs_, model.intercepts_, activations, strict=True):
        if activation not in ACTIVATIONS:
            raise unsupported(f"The activation {activation!r}")
        x = graph.op(ACTIVATIONS[activation], graph.affine(x, weights, bias))
    return graph.take(x, [graph.output_of(model.n_outputs_)])


register(Rule(_network), MLPRegressor)
