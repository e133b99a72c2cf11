"""Decision trees and forests."""

from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor

from app.compile.estimators.rules import Rule, register, require_one_output
from app.compile.graph import Graph, Value
from app.methods.arrays import Matrix
from app.methods.learner import Trees

TREES = (DecisionTreeRegressor, ExtraTreeRegressor)


def _members(model: Any) -> list[Any]:
    return [model] if isinstance(model, TREES) else list(model.estimators_)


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


def _gather(model: Any) -> Trees:
    trees = [member.tree_ for member in _members(model)]
    for tree in trees:
        require_one_output(tree.n_outputs)
        _check(tree, model.n_features_in_)
    counts = [tree.node_count for tree in trees]
    roots = np.cumsum([0, *counts[:-1]])
    offsets = np.repeat(roots, counts)
    feature, threshold, left, right, value = (
        np.concatenate([getattr(tree, field).ravel() for tree in trees])
        for field in ("feature", "threshold", "children_left", "children_right", "value")
    )
    return Trees(
        roots, feature, threshold, np.where(left < 0, -1, left + offsets), right + offsets, value
    )


def _trees(graph: Graph, model: Any, x: Value) -> Value:
    # scikit-learn rounds a tree's input to float32, which decides rows near a threshold.
    return graph.trees(graph.through_float32(x), _gather(model))


def _at_thresholds(model: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    """Half of the rows get each value on or just beside one of its feature's thresholds."""
    trees, rows = _gather(model), rows.copy()
    splits = np.flatnonzero((trees.left >= 0) & np.isfinite(trees.threshold))
    splits = rng.permutation(splits)[: rows.size]
    near = rows[::2]
    for feature in np.unique(trees.feature[splits]):
        thresholds = trees.threshold[splits[trees.feature[splits] == feature]]
        nudges = rng.choice([-1e-7, -1e-9, 0, 1e-9, 1e-7], len(near))
        near[:, feature] = rng.choice(thresholds, len(near)) * (1 + nudges)
    return rows


register(Rule(_trees, probe=_at_thresholds, needs=("sklearn.tree._tree.Tree",)), *TREES)
register(
    Rule(_trees, parts=_members, probe=_at_thresholds), ExtraTreesRegressor, RandomForestRegressor
)
