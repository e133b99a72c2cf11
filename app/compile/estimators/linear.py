"""Models that predict `x @ coef_ + intercept_`."""

from typing import Any

import numpy as np
from sklearn import linear_model

from app.compile.estimators.rules import Rule, register, require_one_output
from app.compile.graph import Graph, Value

SPLITTERS = (
    "GroupKFold",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "PredefinedSplit",
    "RepeatedKFold",
    "ShuffleSplit",
    "TimeSeriesSplit",
)


def _linear(graph: Graph, model: Any, x: Value) -> Value:
    coefficients = np.atleast_2d(model.coef_)
    require_one_output(len(coefficients))
    return graph.affine(x, coefficients.T, model.intercept_)


def _generalised(graph: Graph, model: Any, x: Value) -> Value:
    linear = _linear(graph, model, x)
    is_log = type(model._base_loss.link).__name__ == "LogLink"
    return graph.op("Exp", linear) if is_log else linear


register(
    Rule(_linear, needs=tuple(f"sklearn.model_selection._split.{name}" for name in SPLITTERS)),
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
    linear_model.OrthogonalMatchingPursuit,
    linear_model.OrthogonalMatchingPursuitCV,
    linear_model.QuantileRegressor,
    linear_model.Ridge,
    linear_model.RidgeCV,
    linear_model.SGDRegressor,
    linear_model.TheilSenRegressor,
)

LOSSES = ("HalfGammaLoss", "HalfPoissonLoss", "HalfTweedieLoss", "HalfTweedieLossIdentity")
register(
    Rule(
        _generalised,
        needs=(
            *(f"sklearn._loss.link.{name}" for name in ("IdentityLink", "Interval", "LogLink")),
            *(f"sklearn._loss.loss.{name}" for name in LOSSES),
            *(f"sklearn._loss._loss.Cy{name}" for name in LOSSES),
        ),
    ),
    linear_model.GammaRegressor,
    linear_model.PoissonRegressor,
    linear_model.TweedieRegressor,
)
