from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from sklearn import linear_model
from sklearn.ensemble import RandomForestRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeRegressor

from app.methods import cart, lbfgs, network
from app.methods.forest import Forest
from app.methods.learner import Trees
from app.methods.network import Network
from app.methods.ridge import ALPHAS, Ridge

seeds = st.integers(0, 10_000)


def problem(rows, features, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, features))
    return x, np.sin(2 * x[:, 0]) + x[:, -1] + rng.normal(0, 0.3, rows)


def fit(learner, x, z, seed=0):
    return next(learner.fit(x, z[None], seed))


@given(seeds, st.integers(4, 40), st.integers(1, 60), st.sampled_from([None, 0.01, 30.0]))
def test_ridge_equals_scikit_learns(seed, rows, features, alpha):
    x, z = problem(rows, features, seed)
    reference = linear_model.Ridge(alpha) if alpha else linear_model.RidgeCV(ALPHAS)
    new = problem(10, features, seed + 1)[0]
    expected = reference.fit(x, z).predict(new)
    assert fit(Ridge(alpha=alpha), x, z).predict(new) == pytest.approx(expected, abs=1e-6)


def test_ridge_without_a_penalty_shares_weight_between_equal_columns():
    x, _ = problem(20, 1)
    assert fit(Ridge(alpha=0), np.c_[x, x], 4 * x[:, 0]).weights[0] == pytest.approx(2)


@given(seeds, st.integers(2, 80), st.integers(1, 5), st.integers(1, 4), st.integers(1, 12))
def test_a_tree_equals_scikit_learns_on_its_sample(seed, rows, features, min_leaf, depth):
    x, z = problem(rows, features, seed)
    x = np.round(x * 4) / 4  # With ties, and exact in float32.
    rng = np.random.default_rng(seed)
    counts = np.bincount(rng.integers(rows, size=rows), minlength=rows).astype(float)
    columns = np.ascontiguousarray(x.T)
    order = np.argsort(columns).astype(np.uint32)
    tree = Trees(*cart.grow(columns, order, z, counts[None], features, min_leaf, depth, rng))
    reference = DecisionTreeRegressor(min_samples_leaf=min_leaf, max_depth=depth)
    expected = reference.fit(x, z, counts).predict(x[counts > 0])
    assert tree.predict(x[counts > 0]) == pytest.approx(expected)


def test_a_split_separates_neighbouring_floats():
    x = np.repeat([np.nextafter(1, 0), 1], 20)[:, None]
    z = np.repeat([0.0, 1.0], 20)
    assert fit(Forest(), x, z).predict(x) == pytest.approx(z)


def test_the_forest_converges_to_scikit_learns():
    (x, z), (new, _) = problem(50, 9), problem(200, 9, seed=1)
    reference = RandomForestRegressor(1000, max_features=1 / 3, random_state=0).fit(x, z)
    difference = fit(Forest(n_estimators=1000), x, z).predict(new) - reference.predict(new)
    assert np.sqrt(np.mean(difference**2)) < 0.05 * z.std()


@pytest.mark.parametrize("sizes", [[3, 4, 1], [2, 5, 3, 1], [3, 1, 2, 1]])
def test_the_networks_gradient_equals_finite_differences(sizes):
    x, z = problem(12, sizes[0])
    count = sum((a + 1) * b for a, b in pairwise(sizes))
    point = np.random.default_rng(0).normal(size=count)

    def objective(parameters):
        return network.objective(parameters[None], x, z[None], sizes, 0.7)

    numeric = approx_fprime(point, lambda parameters: objective(parameters)[0].item(), 1e-7)
    assert objective(point)[1][0] == pytest.approx(numeric, abs=1e-4)


@pytest.mark.parametrize("features", [6, 90])
def test_the_network_trains_as_far_as_scikit_learns(features):
    x, z = problem(40, features)
    reference = MLPRegressor(
        hidden_layer_sizes=[32], solver="lbfgs", alpha=1, max_iter=50, random_state=0
    ).fit(x, z)
    fitted = fit(Network(), x, z)
    penalty = sum((weights**2).sum() for weights in fitted.weights)
    assert (((fitted.predict(x) - z) ** 2).sum() + penalty) / 80 < 1.1 * reference.loss_


def test_lbfgs_finds_each_problems_minimum():
    rng = np.random.default_rng(0)
    curvatures, minima = rng.uniform(0.1, 50, (4, 12)), rng.normal(size=(4, 12))
    minima[0] = 0  # This one starts at its minimum, where there is no direction.

    def objective(points):
        gradient = curvatures * (points - minima)
        return (gradient * (points - minima)).sum(axis=1, keepdims=True) / 2, gradient

    assert lbfgs.minimise(objective, np.zeros((4, 12)), 100) == pytest.approx(minima, abs=1e-4)
