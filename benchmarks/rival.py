"""The obvious alternative: a tuned model with the source's prediction as one more feature."""

from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern, WhiteKernel
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.cases import Case

# With more columns, a length scale for each takes minutes a case.
MOST_LENGTH_SCALES = 50


def _process(length_scale: Any, columns: int) -> GaussianProcessRegressor:
    kernel = 1.0 * Matern(length_scale, nu=2.5) + 1 / columns * DotProduct() + WhiteKernel(0.1)
    return GaussianProcessRegressor(kernel, normalize_y=True)


def error(case: Case, source: Any) -> float:
    """Test MSE of a Gaussian process or boosting, whichever cross-validation prefers."""
    train, test = (rows[case.features].to_numpy() for rows in (case.train, case.test))
    train, test = (np.c_[x, source.predict(x)] for x in (train, test))
    columns = train.shape[1]
    scales: list[Any] = [columns**0.5]
    if columns <= MOST_LENGTH_SCALES:
        scales.append(np.full(columns, columns**0.5))
    boosting = GradientBoostingRegressor(learning_rate=0.05, subsample=0.7, random_state=0)
    candidates = [
        {"model": [_process(scale, columns) for scale in scales]},
        {"model": [boosting], "model__max_depth": [1, 3], "model__n_estimators": [50, 200]},
    ]
    tuned = GridSearchCV(
        Pipeline([("scale", StandardScaler()), ("model", boosting)]),
        candidates,
        scoring="neg_mean_squared_error",
        cv=KFold(5, shuffle=True, random_state=0),
    )
    return case.mse(tuned.fit(train, case.train["y"]).predict(test))
