import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from app.methods.moments import Tally, moments_of
from app.methods.spaces import Preparation, Space, waves
from app.methods.tca import discrepancy, natural_mu, pooled_mean, transfer_components


def domains(seed, sizes, width):
    rng = np.random.default_rng(seed)
    mixes = (np.eye(width) + rng.normal(0, 0.3, (width, width)) for _ in sizes)
    spreads = np.geomspace(1, 0.1, width)
    return [
        (rng.normal(size=(n, width)) @ mix + rng.normal(0, 0.5, width)) * spreads
        for n, mix in zip(sizes, mixes, strict=True)
    ]


def textbook(kernel, sizes, mu, count):
    """Pan et al. on the centred kernel. For two domains L is their 1/n₁², 1/n₂² and −1/n₁n₂."""
    n, of = len(kernel), np.repeat(range(len(sizes)), sizes)
    h = np.eye(n) - 1 / n
    k, mmd = h @ kernel @ h, np.zeros((n, n))
    for i in range(len(sizes)):
        for j in range(i):
            e = (of == i) / sizes[i] - (of == j) / sizes[j]
            mmd += np.outer(e, e)
    found = k @ eigh(k @ h @ k, k @ mmd @ k + mu * np.eye(n))[1][:, : -count - 1 : -1]
    return found / found.std(axis=0)


def from_moments(features, mu, count):
    moments = [moments_of(rows, rows.shape[1]) for rows in features]
    weights = transfer_components(moments, mu)[:, :count]
    return (np.vstack(features) - pooled_mean(moments)) @ weights


def gap(ours, theirs):
    return np.abs(ours - theirs * np.sign((ours * theirs).sum(axis=0))).max()


@given(
    seed=st.integers(0, 1000),
    sizes=st.lists(st.integers(8, 30), min_size=2, max_size=4),
    width=st.sampled_from([4, 9, 120]),
    mu=st.sampled_from([0.01, 1, 100]),
)
def test_moments_give_the_textbook_components_for_two_domains_or_more(seed, sizes, width, mu):
    rows = domains(seed, sizes, width)
    x = np.vstack(rows)
    assert gap(from_moments(rows, mu, 3), textbook(x @ x.T, sizes, mu, 3)) < 1e-6


def test_multi_tca_on_two_domains_is_tca_as_the_slides_write_it():
    source, target = rows = domains(3, [20, 12], 5)
    x = np.vstack(rows) - np.vstack(rows).mean(axis=0)
    mmd = np.full((32, 32), -1 / (20 * 12))
    mmd[:20, :20], mmd[20:, 20:] = 1 / 20**2, 1 / 12**2
    k = x @ x.T
    expected = k @ eigh(k @ (np.eye(32) - 1 / 32) @ k, k @ mmd @ k + np.eye(32))[1][:, :-4:-1]
    assert gap(from_moments([source, target], 1, 3), expected / expected.std(axis=0)) < 1e-8


def test_more_frequencies_come_closer_to_the_rbf_kernel():
    rows = domains(0, [25, 20], 3)
    x = np.vstack(rows)
    exact = textbook(np.exp(-cdist(x, x, "sqeuclidean") / 2), [25, 20], 0.1, 2)

    def distance(count, seed):
        frequencies = np.random.default_rng(seed).normal(size=(3, count))
        return gap(from_moments([waves(one @ frequencies) for one in rows], 0.1, 2), exact)

    few, some, many = (np.mean([distance(n, s) for s in range(4)]) for n in (20, 300, 5000))
    assert few > 2 * some > 4 * many
    assert many < 0.1


def test_a_small_mu_closes_the_gap_between_all_domains():
    moments = [moments_of(rows, 8) for rows in domains(1, [30, 30, 30], 8)]
    weights = transfer_components(moments, 1e-18 * natural_mu(moments))[:, :6]
    assert discrepancy(moments) > 0.3
    assert discrepancy([one.along(weights) for one in moments]) < 1e-6


@given(seed=st.integers(0, 1000), runs=st.integers(1, 9), width=st.sampled_from([3, 20, 90]))
def test_a_tally_is_the_same_in_any_order_and_in_any_runs(seed, runs, width):
    rng = np.random.default_rng(seed)
    rows = 1e4 + rng.normal(size=(40, width + 1)) * np.geomspace(1, 0.1, width + 1)
    whole, parts = Tally(width + 1), Tally(width + 1)
    whole.add(rows)
    for run in np.array_split(rng.permutation(rows), runs):
        parts.add(run)
    one, other = (tally.condensed(10, np.ones(width), 40) for tally in (whole, parts))
    for name, value in vars(one).items():
        assert getattr(other, name) == pytest.approx(value, rel=1e-6, abs=1e-8)

    full, covariance = parts.condensed(40, np.ones(width), 40), np.cov(rows.T, ddof=0)
    assert full.factor.T @ full.factor == pytest.approx(covariance[:-1, :-1], abs=1e-9)
    assert full.response @ full.factor == pytest.approx(covariance[-1, :-1], abs=1e-9)
    assert one.variance == pytest.approx(np.trace(covariance[:-1, :-1]))


@given(
    snv=st.booleans(),
    filtered=st.sampled_from([(None, 0), (5, 0), (7, 1), (11, 2)]),
    rbf=st.booleans(),
)
def test_a_readout_of_raw_spectra_equals_the_map_of_prepared_ones(snv, filtered, rbf):
    rng = np.random.default_rng(0)
    preparation = Preparation(snv=snv, window=filtered[0], derivative=filtered[1])
    space = Space(preparation, 1 + rng.random(20), rng.normal(size=(20, 10)) if rbf else None)
    rows, weights, bias = rng.normal(size=(6, 20)), rng.normal(size=(20, 2)), rng.normal(size=2)
    expected = space.apply(rows) @ weights + bias
    assert space.readout(weights, bias).apply(rows) == pytest.approx(expected)
