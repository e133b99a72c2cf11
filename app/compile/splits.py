"""Libraries' trees, which also split on missing values and on sets of categories."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto

from app.compile.graph import Value
from app.compile.source import SourceGraph
from app.methods.arrays import Indices, Matrix, Vector
from app.methods.learner import Trees


@dataclass(frozen=True)
class Tree:
    """Its root is the first node. A value at or below a threshold goes left."""

    feature: Indices
    threshold: Vector
    left: Indices
    """Negative for a leaf."""
    right: Indices
    value: Vector
    missing_left: NDArray[Any]
    sets: Mapping[int, frozenset[int]] = field(default_factory=dict)
    """For the nodes that split on categories, those that go left."""


def constant(value: float) -> Tree:
    none = np.array([-1])
    return Tree(none, np.zeros(1), none, none, np.array([value]), np.zeros(1))


def _joined(trees: Sequence[Tree]) -> tuple[Trees, NDArray[Any], dict[int, frozenset[int]]]:
    counts = [len(tree.left) for tree in trees]
    roots = np.cumsum([0, *counts[:-1]])
    offsets = np.repeat(roots, counts)
    feature, threshold, left, right, value, missing_left = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("feature", "threshold", "left", "right", "value", "missing_left")
    )
    sets = {
        root + node: members
        for root, tree in zip(roots, trees, strict=True)
        for node, members in tree.sets.items()
    }
    left = np.where(left < 0, -1, left + offsets)
    return Trees(roots, feature, threshold, left, right + offsets, value), missing_left, sets


def emit_sum(
    graph: SourceGraph, x: Value, width: int, trees: Sequence[Tree], *, single: bool = False
) -> Value:
    """With `single`, comparing and adding are in float32."""
    nodes, missing_left, sets = _joined(trees)
    if sets:
        x, nodes = _with_indicators(graph, x, width, nodes, sets)
    if not single:
        return graph.sum_of_trees(x, nodes, missing_left)
    x = graph.op("Cast", x, to=TensorProto.FLOAT)
    return graph.numbers(graph.sum_of_trees(x, nodes, missing_left, np.float32))


def _with_indicators(
    graph: SourceGraph, x: Value, width: int, nodes: Trees, sets: Mapping[int, frozenset[int]]
) -> tuple[Value, Trees]:
    """Each distinct set becomes a further column: 0 for its members, and else 1 or NaN.

    onnxruntime's own split on a set copies the subtree for each member.
    """
    users: dict[int, dict[frozenset[int], list[int]]] = defaultdict(lambda: defaultdict(list))
    for node, members in sets.items():
        users[nodes.feature[node]][members].append(node)
    parts, feature, threshold = [x], nodes.feature.copy(), nodes.threshold.copy()
    for at, by_set in users.items():
        codes, column = sorted(frozenset().union(*by_set)), graph.take(x, [at])
        table = [[code not in members for members in by_set] for code in [*codes, None]]
        parts.append(graph.fill(column, np.nan, graph.look_up(column, codes, table)))
        for places in by_set.values():
            feature[places], threshold[places], width = width, 0.5, width + 1
    graph.holds(width)
    return graph.op("Concat", *parts, axis=1), replace(nodes, feature=feature, threshold=threshold)


def at_thresholds(trees: Sequence[Tree], rows: Matrix, rng: np.random.Generator) -> Matrix:
    """Half of the rows get each value on or just beside one of its feature's thresholds."""
    (nodes, _, sets), rows = _joined(trees), rows.copy()
    is_usable = (nodes.left >= 0) & (np.abs(nodes.threshold) < 1e30)
    is_usable[list(sets)] = False
    splits = rng.permutation(np.flatnonzero(is_usable))[: rows.size]
    near = rows[::2]
    for feature in np.unique(nodes.feature[splits]):
        thresholds = nodes.threshold[splits[nodes.feature[splits] == feature]]
        nudges = rng.choice([-1e-7, -1e-9, 0, 1e-9, 1e-7], len(near))
        near[:, feature] = rng.choice(thresholds, len(near)) * (1 + nudges)
    return rows
