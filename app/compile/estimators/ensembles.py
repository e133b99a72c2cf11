"""Regressors that combine others, or choose one."""

from typing import Any

import numpy as np
from onnx import TensorProto
from sklearn import ensemble
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.multioutput import MultiOutputRegressor

from app.compile.estimators.rules import Rule, plain, predict, probe, probe_in_turn, register
from app.compile.graph import Value
from app.compile.source import SourceGraph
from app.errors import Invalid
from app.methods.arrays import Matrix

BUNCH = ("sklearn.utils._bunch.Bunch",)


def _members(model: Any) -> list[Any]:
    return list(model.estimators_)


def _side_by_side(graph: SourceGraph, model: Any, x: Value) -> Value:
    return graph.op("Concat", *(predict(graph, one, x) for one in model.estimators_), axis=1)


def _probe_members(model: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    return probe_in_turn(model.estimators_, rows, rng)


def _voting(graph: SourceGraph, model: Any, x: Value) -> Value:
    weights = model._weights_not_none
    weights = np.ones(len(model.estimators_)) if weights is None else np.array(weights, float)
    return graph.op("MatMul", _side_by_side(graph, model, x), weights[:, None] / weights.sum())


def _stacking(graph: SourceGraph, model: Any, x: Value) -> Value:
    stacked = _side_by_side(graph, model, x)
    if model.passthrough:
        stacked = graph.op("Concat", stacked, x, axis=1)
    return predict(graph, model.final_estimator_, stacked)


def _bagging(graph: SourceGraph, model: Any, x: Value) -> Value:
    pairs = zip(model.estimators_, model.estimators_features_, strict=True)
    each = [predict(graph, member, graph.take(x, columns)) for member, columns in pairs]
    return graph.op("Div", graph.op("Sum", *each), len(each))


def _probe_bagging(model: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    rows = plain(model, rows, rng).copy()
    pairs = list(zip(model.estimators_, model.estimators_features_, strict=True))[:10]
    for turn, (member, columns) in enumerate(pairs):
        some = rng.random(len(rows)) < 1 / (turn + 1)
        rows[np.ix_(some, columns)] = probe(member, rows[:, columns], rng)[some]
    return rows


def _weighted_median(graph: SourceGraph, model: Any, x: Value) -> Value:
    each, count = _side_by_side(graph, model, x), len(model.estimators_)
    ordered, order = graph.ops("TopK", 2, each, graph.integers([count]), largest=0)
    weights = graph.op("Gather", model.estimator_weights_, order)
    running = graph.op("CumSum", weights, graph.integers(1))
    is_short = graph.op("Less", running, graph.op("Div", graph.take(running, [count - 1]), 2))
    median = graph.total(graph.op("Cast", is_short, to=TensorProto.INT64))
    return graph.op("GatherElements", ordered, median, axis=1)


def _one_output(graph: SourceGraph, model: Any, x: Value) -> Value:
    member = model.estimators_[graph.output_of(len(model.estimators_))]
    with graph.single_output():
        return predict(graph, member, x)


def _best(search: Any) -> Any:
    if not hasattr(search, "best_estimator_"):
        raise Invalid("unfitted_model", "The search kept no model. Run it with refit=True.")
    return search.best_estimator_


register(Rule(_voting, parts=_members, probe=_probe_members, needs=BUNCH), ensemble.VotingRegressor)
register(
    Rule(
        _stacking,
        parts=lambda model: [*model.estimators_, model.final_estimator_],
        probe=_probe_members,
    ),
    ensemble.StackingRegressor,
)
register(Rule(_bagging, parts=_members, probe=_probe_bagging), ensemble.BaggingRegressor)
register(Rule(_weighted_median, parts=_members, probe=_probe_members), ensemble.AdaBoostRegressor)
register(Rule(_one_output, parts=_members, probe=_probe_members), MultiOutputRegressor)
register(
    Rule(
        lambda graph, search, x: predict(graph, _best(search), x),
        parts=lambda search: [_best(search)],
        probe=lambda search, rows, rng: probe(_best(search), rows, rng),
    ),
    GridSearchCV,
    RandomizedSearchCV,
)
