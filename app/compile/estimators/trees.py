"""Decision trees and forests."""

from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from app.compile.estimators.rules import Rule, plain, register
from app.compile.graph import Value
from app.compile.source import SourceGraph
from app.compile.splits import Tree, at_thresholds, emit_sum
from app.methods.arrays import Matrix

TREES = (DecisionTreeRegressor, ExtraTreeRegressor)


def members(model: Any) -> list[Any]:
    return [model] if isinstance(model, TREES) else _flat(model.estimators_)


def _flat(estimators: Any) -> list[Any]:
    return list(estimators.ravel()) if isinstance(estimators, np.ndarray) else estimators


def _check(tree: Any, features: int) -> None:
    """scikit-learn follows these indices unchecked, so a damaged one would crash it."""
    if not 0 < tree.node_count <= tree.capacity:
        raise ValueError("a tree has the wrong number of nodes")
    splits = np.flatnonzero(tree.children_left != -1)
    children = np.stack([tree.children_left[splits], tree.children_right[splits]])
    used = tree.feature[splits]
    if not (
        np.array_equal(np.sort(children, axis=None), np.arange(1, tree.node_count))
        and (children > splits).all()
        and ((used >= 0) & (used < features)).all()
    ):
        raise ValueError("a tree's nodes are damaged")


def _trees(model: Any, output: int = 0) -> list[Tree]:
    return [
        Tree(
            feature=tree.feature,
            threshold=tree.threshold,
            left=tree.children_left,
            right=tree.children_right,
            value=tree.value[:, output, 0],
            missing_left=tree.missing_go_to_left,
        )
        for tree in (member.tree_ for member in members(model))
    ]


def sum_of_trees(graph: SourceGraph, model: Any, x: Value) -> Value:
    for member in members(model):
        _check(member.tree_, model.n_features_in_)
    trees = _trees(model, graph.output_of(members(model)[0].tree_.n_outputs))
    # scikit-learn rounds a tree's input to float32, which decides rows near a threshold.
    return emit_sum(graph, graph.through_float32(x), model.n_features_in_, trees)


def _mean(graph: SourceGraph, model: Any, x: Value) -> Value:
    return graph.op("Div", sum_of_trees(graph, model, x), len(members(model)))


def probe_trees(model: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    return at_thresholds(_trees(model), plain(model, rows, rng), rng)


def _note(model: Any) -> str | None:
    if (model.tree_.n_node_samples == 1).any():
        return "Some leaves of its trees hold one training row, so their values are its label."
    return None


register(Rule(_mean, probe=probe_trees, note=_note, needs=("sklearn.tree._tree.Tree",)), *TREES)
register(Rule(_mean, parts=members, probe=probe_trees), ExtraTreesRegressor, RandomForestRegressor)
