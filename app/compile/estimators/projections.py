"""Steps that choose, mix or multiply columns, and partial least squares."""

from typing import Any

import numpy as np
from sklearn import decomposition, feature_selection
from sklearn.cross_decomposition import PLSRegression
from sklearn.preprocessing import PolynomialFeatures

from app.compile.estimators.linear import linear
from app.compile.estimators.rules import Rule, plain, predict, register, sized, undone
from app.compile.graph import Value
from app.compile.source import SourceGraph
from app.methods.arrays import Matrix


def _selected(graph: SourceGraph, selector: Any, x: Value) -> Value:
    return graph.select(x, selector.get_support(indices=True))


def _probe_selector(selector: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    inputs, kept = plain(selector, rows[:, :0], rng), selector.get_support(indices=True)
    inputs[:, kept] = sized(rows, len(kept), rng)
    return inputs


def _principal(graph: SourceGraph, pca: Any, x: Value) -> Value:
    scores = graph.affine(x, pca.components_.T, -(pca.mean_[None] @ pca.components_.T))
    if not pca.whiten:
        return scores
    scale = np.sqrt(pca.explained_variance_)
    return graph.op("Div", scores, np.maximum(scale, np.finfo(scale.dtype).eps))


def _probe_components(step: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    return undone(step, sized(rows, len(step.components_), rng), rng)


def _latent(graph: SourceGraph, pls: Any, x: Value) -> Value:
    scaled = graph.op("Div", graph.op("Sub", x, pls._x_mean), pls._x_std)
    return graph.op("MatMul", scaled, pls.x_rotations_)


def _probe_pls(pls: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    inputs: Matrix = pls._x_mean + pls._x_std * plain(pls, rows[:, :0], rng)
    return inputs


def _mend_pls(pls: Any) -> None:
    # Before 1.5, `coef_` was for standardised columns. These parts have always meant the same.
    pls.coef_ = (pls.x_rotations_ @ pls.y_loadings_.T * pls._y_std).T / pls._x_std
    pls.intercept_ = pls._y_mean
    vars(pls).setdefault("_predict_1d", False)


def _polynomial(graph: SourceGraph, step: Any, x: Value) -> Value:
    """Each product takes as many factors as the longest, made up with a last column of ones."""
    powers, width = step.powers_, step.n_features_in_
    factors = np.full((len(powers), max(powers.sum(axis=1).max(), 1)), width)
    for row, counts in zip(factors, powers, strict=True):
        row[: counts.sum()] = np.repeat(np.arange(width), counts)[::-1]
    padded = graph.op("Pad", x, graph.integers([0, 0, 0, 1]), 1)
    product = graph.take(padded, factors[:, 0])
    for columns in factors.T[1:]:
        product = graph.op("Mul", product, graph.take(padded, columns))
    graph.holds(len(powers))
    return product


register(
    Rule(transform=_selected, probe=_probe_selector),
    feature_selection.SelectFdr,
    feature_selection.SelectFpr,
    feature_selection.SelectFromModel,
    feature_selection.SelectFwe,
    feature_selection.SelectKBest,
    feature_selection.SelectPercentile,
    feature_selection.SequentialFeatureSelector,
    feature_selection.VarianceThreshold,
)
register(
    Rule(
        lambda graph, rfe, x: predict(graph, rfe.estimator_, _selected(graph, rfe, x)),
        _selected,
        parts=lambda rfe: [rfe.estimator_],
        probe=_probe_selector,
    ),
    feature_selection.RFE,
    feature_selection.RFECV,
)
register(
    Rule(transform=_principal, probe=_probe_components),
    decomposition.IncrementalPCA,
    decomposition.PCA,
)
register(
    Rule(
        transform=lambda graph, step, x: graph.op("MatMul", x, step.components_.T),
        probe=_probe_components,
    ),
    decomposition.TruncatedSVD,
)
register(
    Rule(
        lambda graph, pls, x: linear(graph, pls, graph.op("Sub", x, pls._x_mean)),
        _latent,
        probe=_probe_pls,
        mend=_mend_pls,
    ),
    PLSRegression,
)
register(Rule(transform=_polynomial), PolynomialFeatures)
