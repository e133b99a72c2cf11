import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.methods.diagnostics import diagnose, residuals_at
from tests.methods.samples import sample_of
from tests.methods.test_search import made_for


@given(st.floats(-5, 0.95), st.floats(0, 1), st.integers(0, 1000))
def test_equation_11_is_the_error_of_equations_6_and_7(tau, rho, seed):
    rng = np.random.default_rng(seed)
    smoother, (y, source) = rng.normal(size=(6, 6)), rng.normal(size=(2, 6))
    predicted = (1 - rho) * smoother @ ((y - tau * source) / (1 - tau)) + rho * source
    terms = y - source, y - smoother @ y, source - smoother @ source
    assert residuals_at(*terms, tau, rho) == pytest.approx(y - predicted, abs=1e-9)


def test_the_estimates_are_near_the_terms_of_a_known_task():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 20))
    # A line cannot follow a product or a centred square. Their variances are 1 and 2.
    truth = x.sum(axis=1) + x[:, 0] * x[:, 1]
    source = x.sum(axis=1) + x[:, 2] ** 2 - 1
    found = diagnose(sample_of(x, truth + rng.normal(0, 0.5, 5000), source), source, noise=0.25)
    expected = 3, 1, 2, 0.25 * 21 / 4000
    assert (found.d2, found.b1_2, found.b2_2, found.v) == pytest.approx(expected, rel=0.12)


@pytest.mark.parametrize("kind", ["no_transfer", "source_only", "density_ratio"])
def test_the_terms_favour_the_regime_that_the_data_was_made_for(kind):
    sample, _ = made_for(kind, 0)
    assert diagnose(sample, sample.sources[:, 0], noise=0.0025).regime == kind


def test_noisy_labels_and_a_rough_source_favour_similarity():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 100))
    y, source = x.sum(axis=1) + rng.normal(0, 3, (2, 300))
    assert diagnose(sample_of(x, y, source), source, noise=9).regime == "similarity"
