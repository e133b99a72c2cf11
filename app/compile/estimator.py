"""From a scikit-learn estimator to a graph that is shown to predict the same."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from app.compile.estimators.rules import WAY_OUT, emit, probe, walk
from app.compile.estimators.trees import TREES
from app.compile.graph import Graph
from app.errors import Invalid
from app.methods.arrays import Matrix, Vector

PROBE_ROWS = 400
TOLERANCE = 1e-9


def compile_estimator(estimator: Any) -> bytes:
    if not isinstance(estimator, BaseEstimator) or not is_regressor(estimator):
        raise Invalid(
            "unsupported_model",
            f"The file holds a {type(estimator).__name__}, not a scikit-learn regressor. "
            "Save the model by itself, with any scaler before it in a Pipeline.",
        )
    try:
        check_is_fitted(estimator)
    except NotFittedError as error:
        raise Invalid("unfitted_model", "The model was saved before it was fitted.") from error
    graph = Graph(features=width(estimator))
    return graph.finish(emit(graph, estimator, "features"))


def _first_fitted(estimator: Any) -> Any:
    # A pipeline that starts with "passthrough" does not know its own columns.
    return next(part for part in walk(estimator) if hasattr(part, "n_features_in_"))


def width(estimator: Any) -> int:
    return int(_first_fitted(estimator).n_features_in_)


def feature_names(estimator: Any) -> list[str] | None:
    names = getattr(_first_fitted(estimator), "feature_names_in_", None)
    return None if names is None else [str(name) for name in names]


def notes(estimator: Any) -> list[str]:
    """What the owner should know that the graph gives away."""
    trees = (part.tree_ for part in walk(estimator) if isinstance(part, TREES))
    if any((tree.n_node_samples == 1).any() for tree in trees):
        return ["Some leaves of its trees hold one training row, so their values are its label."]
    return []


def verify(estimator: Any, compiled: Callable[[Matrix], Vector]) -> None:
    """Compare the two on made-up rows: ordinary ones, far ones, and ones at split thresholds."""
    rng = np.random.default_rng(0)
    sizes = rng.choice([0.01, 1, 1, 3, 100], (PROBE_ROWS, 1))
    with warnings.catch_warnings(action="ignore"):
        rows = probe(estimator, sizes * rng.standard_normal((PROBE_ROWS, width(estimator))), rng)
        found = compiled(rows)
        # Far rows can overflow an exponential, and scikit-learn may then refuse the whole batch.
        finite = np.isfinite(found)
        rows, found = rows[finite], found[finite]
        if not len(rows):
            raise Invalid("corrupt_model", "The model gives no finite prediction for any row.")
        names = feature_names(estimator)
        table = rows if names is None else pd.DataFrame(rows, columns=names)
        expected = np.asarray(estimator.predict(table), dtype=float).reshape(len(rows))

    # Rounding is relative to the terms of a sum, which may be far larger than the sum.
    allowed = TOLERANCE * (np.abs(expected) + np.median(np.abs(expected)))
    if wrong := np.count_nonzero(~(np.abs(found - expected) <= allowed)):
        raise Invalid(
            "inexact_model",
            f"The compiled model differs from the original on {wrong} of {len(rows)} test rows, "
            f"so it was not kept. {WAY_OUT}",
        )
