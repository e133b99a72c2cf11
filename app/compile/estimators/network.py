"""Multi-layer perceptrons."""

from typing import Any

from sklearn.neural_network import MLPRegressor

from app.compile.estimators.rules import Rule, register, require_one_output, unsupported
from app.compile.graph import Graph, Value

# The Poisson loss ends in "exp".
ACTIVATIONS = {
    "identity": "Identity",
    "relu": "Relu",
    "tanh": "Tanh",
    "logistic": "Sigmoid",
    "exp": "Exp",
}
OPTIMISERS = "sklearn.neural_network._stochastic_optimizers"


def _network(graph: Graph, model: Any, x: Value) -> Value:
    require_one_output(model.n_outputs_)
    activations = [model.activation] * (len(model.coefs_) - 1) + [model.out_activation_]
    for weights, bias, activation in zip(model.coefs_, model.intercepts_, activations, strict=True):
        if activation not in ACTIVATIONS:
            raise unsupported(f"The activation {activation!r}")
        x = graph.op(ACTIVATIONS[activation], graph.affine(x, weights, bias))
    return x


register(
    Rule(_network, needs=(f"{OPTIMISERS}.AdamOptimizer", f"{OPTIMISERS}.SGDOptimizer")),
    MLPRegressor,
)
