"""Models that predict `x @ coef_ + intercept_`."""

from typing import Any

import numpy as np
from sklearn import linear_model
from sklearn.dummy import DummyRegressor
from sklearn.svm import LinearSVR

from app.compile.estimators.rules import Rule, predict, probe, register
from app.compile.graph import Value
from app.compile.source import SourceGraph

LOSSES = ("HalfGammaLoss", "HalfPoissonLoss", "HalfTweedieLoss", "HalfTweedieLossIdentity")
LINKS = ("IdentityLink", "Interval", "LogLink")
LOSS_NEEDS = (
    *(f"sklearn._loss.link.{name}" for name in LINKS),
    *(f"sklearn._loss.loss.{name}" for name in LOSSES),
)


def linear(graph: SourceGraph, model: Any, x: Value) -> Value:
    coefficients = np.atleast_2d(model.coef_)
    at = graph.output_of(len(coefficients))
    intercepts = np.broadcast_to(model.intercept_, len(coefficients))
    return graph.affine(x, coefficients[at, :, None], intercepts[at])


def linked(graph: SourceGraph, loss: Any, x: Value) -> Value:
    return graph.op("Exp", x) if type(loss.link).__name__ == "LogLink" else x


def _constant(graph: SourceGraph, model: Any, x: Value) -> Value:
    zeros = graph.op("Mul", graph.fill(graph.take(x, [0]), 0), 0)
    return graph.op("Add", zeros, np.ravel(model.constant_)[graph.output_of(model.n_outputs_)])


register(
    Rule(linear),
    LinearSVR,
    linear_model.ARDRegression,
    linear_model.BayesianRidge,
    linear_model.ElasticNet,
    linear_model.ElasticNetCV,
    linear_model.HuberRegressor,
    linear_model.Lars,
    linear_model.LarsCV,
    linear_model.Lasso,
    linear_model.LassoCV,
    linear_model.LassoLars,
    linear_model.LassoLarsCV,
    linear_model.LassoLarsIC,
    linear_model.LinearRegression,
    linear_model.MultiTaskElasticNet,
    linear_model.MultiTaskLasso,
    linear_model.OrthogonalMatchingPursuit,
    linear_model.OrthogonalMatchingPursuitCV,
    linear_model.QuantileRegressor,
    linear_model.Ridge,
    linear_model.RidgeCV,
    linear_model.SGDRegressor,
    linear_model.TheilSenRegressor,
)
register(
    Rule(
        lambda graph, model, x: linked(graph, model._base_loss, linear(graph, model, x)),
        needs=LOSS_NEEDS,
    ),
    linear_model.GammaRegressor,
    linear_model.PoissonRegressor,
    linear_model.TweedieRegressor,
)
register(
    Rule(
        lambda graph, model, x: predict(graph, model.estimator_, x),
        parts=lambda model: [model.estimator_],
        probe=lambda model, rows, rng: probe(model.estimator_, rows, rng),
    ),
    linear_model.RANSACRegressor,
)
register(Rule(_constant), DummyRegressor)
