import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from app.methods import langevin, process
from app.methods.comparison import rmse
from app.methods.kernel import Kernel, prior
from app.methods.process import Chain, Logarithm, Process
from app.methods.tasks import run_all
from tests.methods.samples import sample_of


@given(st.integers(0, 1000), st.integers(0, 2), st.booleans())
def test_the_gradient_is_that_of_the_kernels_likelihood(seed, sources, grouped):
    rng = np.random.default_rng(seed)
    z, y = 2 * rng.normal(size=(9, 2 + sources)), rng.normal(size=9)
    groups = np.arange(9) // 2 if grouped else None
    theta = prior(z, sources)[0]
    theta += rng.normal(0, 0.5, len(theta))

    def likelihood(theta):
        covariance = Kernel.of(theta[None], sources).measured(z, groups)[0]
        return multivariate_normal(cov=covariance).logpdf(y)

    steps = 1e-5 * np.eye(len(theta))
    expected = [(likelihood(theta + step) - likelihood(theta - step)) / 2e-5 for step in steps]
    found = langevin.gradient(theta, z, y, groups if grouped else np.full(9, -1), sources)
    assert found == pytest.approx(expected, rel=1e-4, abs=1e-5)


def test_a_setting_that_the_rows_say_nothing_of_keeps_its_prior():
    rng = np.random.default_rng(0)
    z, y = np.c_[rng.normal(size=6), np.zeros(6)], rng.normal(size=6)
    belief = prior(z, 0)
    state = np.array([belief[0], 0 * belief[0], 1 + 0 * belief[0]])
    kicks = rng.normal(size=(8000, belief.shape[1]))
    last = langevin.advance(state, belief, z, y, np.full(6, -1), 0, 1.0, kicks)[:, -1]
    assert last.mean() == pytest.approx(belief[0, -1], abs=0.3)
    assert last.var() == pytest.approx(belief[1, -1], rel=0.3)


def test_the_process_is_the_mean_of_its_draws_posterior_means():
    rng = np.random.default_rng(0)
    z, new, y = rng.normal(size=(12, 3)), rng.normal(size=(5, 3)), rng.normal(size=12)
    kernel = Kernel.of(prior(z, 1)[0] + rng.normal(size=(4, 13)), 1)
    means = kernel.between(new, z) @ np.linalg.inv(kernel.measured(z)) @ y
    assert Process.fit(kernel, z, y, None).predict(new) == pytest.approx(means.mean(axis=0))
    assert kernel.variance(z) == pytest.approx(np.einsum("sii->si", kernel.between(z, z)))


@pytest.mark.parametrize("sign", [1, -1])
def test_the_logarithm_lessens_either_skew_and_is_undone(sign):
    y = sign * np.random.default_rng(0).lognormal(size=50) - 4
    logarithm = Logarithm.fit(y)
    assert logarithm.undo(logarithm.apply(y)) == pytest.approx(y)
    assert abs(process.skewness(logarithm.apply(y))) < abs(process.skewness(y)) / 2


@pytest.mark.parametrize("rows", [60, 400])
def test_one_relevant_column_is_found_among_many(rows, monkeypatch):
    monkeypatch.setattr(process, "MOST_ROWS", 200)
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (rows + 300, 40))
    y = np.sin(2 * x[:, 7]) + rng.normal(0, 0.05, len(x))
    chain = Chain(sample_of(x[:rows], y[:rows], y[:rows]), [], seed=0)
    run_all([chain.steps])
    model = chain.refit(1.0)
    assert len(model.process.rows) == min(rows, 200)
    assert rmse(model.predict(x[rows:], np.zeros((300, 1))) - y[rows:]) < 0.1
