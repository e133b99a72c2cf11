"""The graph of a transferred model's learner."""

from app.compile.graph import Graph
from app.methods.learner import Trees
from app.methods.search import Regressor


def compile_regressor(regressor: Regressor) -> bytes:
    """From `features` and the one column of `sources`, which the paper's learners do not read."""
    features, fitted, target = regressor.features, regressor.fitted, regressor.target
    graph = Graph(features=len(features.centre), sources=1)
    x = graph.op("Div", graph.op("Sub", "features", features.centre), features.spread)
    if isinstance(fitted, Trees):
        x = graph.trees(x, fitted)
    else:
        for depth, layer in enumerate(zip(fitted.weights, fitted.biases, strict=True)):
            x = graph.affine(graph.op("Relu", x) if depth else x, *layer)
    return graph.finish(graph.op("Add", graph.op("Mul", x, target.spread), target.centre))
