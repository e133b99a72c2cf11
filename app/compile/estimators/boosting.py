"""Gradient boosting, plain and on histograms."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn._loss.loss import HalfSquaredError
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor

from app.compile.compiled import unsupported
from app.compile.estimators.linear import LOSS_NEEDS, linked
from app.compile.estimators.rules import Rule, plain, predict, probe, register, transform
from app.compile.estimators.trees import members, probe_trees, sum_of_trees
from app.compile.graph import Value
from app.compile.source import SourceGraph
from app.compile.splits import Tree, at_thresholds, constant, emit_sum
from app.methods.arrays import Matrix

LOSSES = ("AbsoluteError", "HalfSquaredError", "HuberLoss", "PinballLoss")
NEEDS = (*LOSS_NEEDS, *(f"sklearn._loss.loss.{name}" for name in LOSSES))
SLACK = 1e-12
HISTOGRAM = "sklearn.ensemble._hist_gradient_boosting"


def _start(model: Any) -> list[Any]:
    return [] if model.init_ == "zero" else [model.init_]


def _boosted(graph: SourceGraph, model: Any, x: Value) -> Value:
    steps = graph.op("Mul", sum_of_trees(graph, model, x), model.learning_rate)
    starts = (predict(graph, start, graph.through_float32(x)) for start in _start(model))
    return graph.op("Sum", *starts, steps)


def _mend_boosted(model: Any) -> None:
    # Prediction needs only the link, which is the identity for every loss. 1.3 had other classes.
    model._loss, model.n_trees_per_iteration_ = HalfSquaredError(), 1


def _histogram_trees(model: Any) -> list[Tree]:
    trees = [constant(model._baseline_prediction.item())]
    for (predictor,) in model._predictors:
        nodes = predictor.nodes
        bits = np.unpackbits(predictor.raw_left_cat_bitsets.view(np.uint8), 1, bitorder="little")
        sets = {
            node: frozenset(np.flatnonzero(bits[nodes["bitset_idx"][node]]).tolist())
            for node in np.flatnonzero(nodes["is_categorical"] & ~nodes["is_leaf"]).tolist()
        }
        trees.append(
            Tree(
                feature=nodes["feature_idx"].astype(int),
                threshold=nodes["num_threshold"],
                left=np.where(nodes["is_leaf"], -1, nodes["left"].astype(int)),
                right=nodes["right"].astype(int),
                value=nodes["value"],
                missing_left=nodes["missing_go_to_left"],
                sets=sets,
            )
        )
    return trees


def _preprocessor(model: Any) -> list[Any]:
    """It codes the categories, and makes an unknown one missing."""
    return [] if model._preprocessor is None else [model._preprocessor]


def _with_slack(trees: list[Tree], width: int) -> list[Tree]:
    """A threshold may be a training value. That goes left, however it has been rounded here."""
    sizes = np.zeros(width)
    for tree in trees[1:]:
        np.maximum.at(
            sizes, tree.feature, np.where(abs(tree.threshold) < 1e300, abs(tree.threshold), 0)
        )
    return [replace(tree, threshold=tree.threshold + SLACK * sizes[tree.feature]) for tree in trees]


def _histogram(graph: SourceGraph, model: Any, x: Value) -> Value:
    graph.output_of(1)
    for step in _preprocessor(model):
        x = transform(graph, step, x)
    trees = _histogram_trees(model)
    if graph.is_rounded(x):
        trees = _with_slack(trees, model.n_features_in_)
    total = emit_sum(graph, x, model.n_features_in_, trees)
    return linked(graph, model._loss, total)


def _probe_histogram(model: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    rows = at_thresholds(_histogram_trees(model), plain(model, rows, rng), rng)
    return probe(model._preprocessor, rows, rng) if _preprocessor(model) else rows


def _mend_histogram(model: Any) -> None:
    vars(model).pop("_raw_predict", None)  # Early stopping by a scorer leaves a copy behind.
    if "_preprocessor" not in vars(model):
        if model.is_categorical_ is not None:
            raise unsupported("Histogram boosting on categories, from before scikit-learn 1.4,")
        model._preprocessor = None
    for step in _preprocessor(model):
        step.named_transformers_["numerical"].func = None  # It only checks the array.


register(
    Rule(
        _boosted,
        parts=lambda model: members(model) + _start(model),
        probe=probe_trees,
        mend=_mend_boosted,
        needs=NEEDS,
    ),
    GradientBoostingRegressor,
)
register(
    Rule(
        _histogram,
        parts=_preprocessor,
        probe=_probe_histogram,
        mend=_mend_histogram,
        needs=(*NEEDS, f"{HISTOGRAM}.binning._BinMapper", f"{HISTOGRAM}.predictor.TreePredictor"),
    ),
    HistGradientBoostingRegressor,
)
