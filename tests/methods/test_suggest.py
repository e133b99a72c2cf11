import numpy as np
import pytest

from app.methods import suggest
from app.methods.uncertainty import Uncertainty


def uncertainty_of(x):
    return Uncertainty(x, x[:, :1], np.arange(len(x)) % 5, None)


@pytest.mark.parametrize("seed", range(5))
def test_each_choice_lowers_the_total_variance_most(seed):
    x = np.random.default_rng(seed).normal(size=(40, 3))
    doubt = uncertainty_of(x[:10])
    z = doubt.inputs(x[10:], x[10:, :1])
    covariance, noise, expected = doubt.covariance(z), doubt.noise(z), []

    def explained(rows):
        measured = covariance[np.ix_(rows, rows)] + np.diag(noise[rows])
        return np.trace(covariance[:, rows] @ np.linalg.solve(measured, covariance[rows]))

    for _ in range(8):
        left = set(range(30)) - set(expected)
        expected.append(max(left, key=lambda row: explained([*expected, row])))
    assert suggest.most_informative(doubt, z, 8).tolist() == expected


def test_a_long_list_is_cut_down_without_losing_a_far_cluster():
    x = np.random.default_rng(0).normal(size=(6010, 2))
    x[-40:] += 12
    doubt = uncertainty_of(x[:10])
    chosen = suggest.most_informative(doubt, doubt.inputs(x[10:], x[10:, :1]), 1000)
    assert len(set(chosen)) == 1000
    assert chosen[:3].max() >= 5960
