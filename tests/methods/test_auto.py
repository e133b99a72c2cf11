import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.methods.comparison import rmse
from app.methods.folds import assign_folds
from app.methods.guard import Guard
from app.methods.weights import convex_weights, member_weights
from app.transfer.verdict import judge
from tests.methods.samples import fit_auto, predict

ROWS = 40


def task(seed, rows=ROWS + 400):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (rows, 4))
    shared = np.sin(3 * x[:, 0]) + np.cos(2 * x[:, 1] * x[:, 2])
    return x, shared + x[:, 3] + rng.normal(0, 0.2, rows), shared, rng


def error(x, y, source):
    found = fit_auto(x[:ROWS], y[:ROWS], source[:ROWS])
    return rmse(predict(found, x[ROWS:], source[ROWS:]) - y[ROWS:])


def sometimes(rng, source, value, share=0.08):
    return np.where(rng.random(len(source)) < share, value, source)


@pytest.mark.parametrize(
    ("spoil", "most"),
    [
        pytest.param(lambda s, rng: rng.normal(size=len(s)), 1.06, id="useless"),
        pytest.param(lambda s, rng: sometimes(rng, rng.normal(size=len(s)), 1e9), 1.06, id="both"),
        pytest.param(lambda s, rng: -s, 0.4, id="flipped"),
        pytest.param(lambda s, rng: 1e6 * s + 273, 0.4, id="other units"),
        pytest.param(lambda s, rng: sometimes(rng, s, 1e7), 0.7, id="explodes"),
        pytest.param(lambda s, rng: sometimes(rng, s, -np.inf), 0.7, id="infinite"),
        pytest.param(lambda s, rng: sometimes(rng, s, np.nan), 0.7, id="undefined"),
        pytest.param(
            lambda s, rng: np.r_[s[:ROWS], sometimes(rng, s[ROWS:], 1e3)], 0.7, id="later"
        ),
    ],
)
def test_a_bad_source_ends_near_target_only_or_better(spoil, most):
    ratios = []
    for x, y, source, rng in map(task, range(6)):
        ratios.append(error(x, y, spoil(source, rng)) / error(x, y, 0 * source))
    assert np.mean(ratios) < most


def test_the_reported_error_is_that_on_new_rows():
    reported, true = [], []
    for x, y, source, _ in map(task, range(25)):
        found = fit_auto(x[:ROWS], y[:ROWS], source[:ROWS])
        reported.append(rmse(found.residuals))
        true.append(rmse(predict(found, x[ROWS:], source[ROWS:]) - y[ROWS:]))
    assert 0.93 < np.mean(reported) / np.mean(true) < 1.12


def test_noise_in_many_columns_is_not_reported_as_learnt():
    rng = np.random.default_rng(0)
    draws = [(rng.normal(size=(30, 100)), *rng.normal(size=(2, 30))) for _ in range(15)]
    assert np.mean([rmse(fit_auto(x, y, s).residuals) / y.std() for x, y, s in draws]) > 0.99


def test_the_verdict_seldom_credits_a_useless_source_and_always_a_good_one():
    useless, good = [], []
    for x, y, source, rng in (task(seed, ROWS) for seed in range(25)):
        useless.append(judge(fit_auto(x, y, rng.normal(size=ROWS))).outcome)
        good.append(judge(fit_auto(x, y, source)).outcome)
    assert useless.count("helped") <= 2
    assert set(good) == {"helped"}


def test_units_change_nothing():
    x, y, source, _ = task(0)
    scaled = error(x * [1e9, 1, 1e-9, 1] + [0, 273, 0, 0], 1e-6 * y, 1e12 * source)
    assert 1e6 * scaled == pytest.approx(error(x, y, source), rel=0.05)


def test_an_exact_source_is_followed_beyond_the_rows():
    x = np.linspace(0, 1, 30)[:, None]
    found = fit_auto(x, 5 + 2 * x[:, 0] ** 3, x**3)
    far = np.array([[-1.0], [2.0]])
    assert predict(found, far, far**3) == pytest.approx([3, 21], rel=0.02)


def test_a_source_with_a_long_tail_is_believed_where_the_target_follows_it():
    x, _, source, rng = task(0, ROWS)
    source = np.exp(3 * source)
    guard = Guard.fit(x, source + rng.normal(size=ROWS), source[:, None])
    assert not guard.exploded.any()
    assert guard.apply(x, source[:, None])[1][:, 0].tolist() == source.tolist()


def test_a_slip_in_the_target_is_named_and_spoils_little():
    x, y, source, _ = task(0)
    slipped = y + 300 * (np.arange(len(y)) == 5)
    found = fit_auto(x[:ROWS], slipped[:ROWS], source[:ROWS])
    assert np.flatnonzero(found.slips).tolist() == [5]
    assert found.residuals[5] > 290
    assert rmse(predict(found, x[ROWS:], source[ROWS:]) - y[ROWS:]) < 0.5 * y.std()


@pytest.mark.parametrize(("rows", "slips"), [(8, [999]), (30, [-999] * 3), (30, [500, 1e6])])
def test_slips_are_found_among_few_rows_and_beside_others(rows, slips):
    x, y, source, _ = task(0, rows)
    y[: len(slips)] = slips
    found = fit_auto(x, y, source)
    assert np.flatnonzero(found.slips).tolist() == list(range(len(slips)))
    assert judge(found).gain_interval[0] < judge(found).gain < judge(found).gain_interval[1]


def test_an_extreme_that_the_source_or_a_replicate_bears_out_is_kept():
    x, _, _, rng = task(0, 30)
    peak = 10.0 * (np.arange(30) == 0)
    y = peak + rng.normal(0, 0.1, 30)
    assert predict(fit_auto(x, y, peak), x, peak)[0] == pytest.approx(10, abs=0.5)
    twice = np.r_[np.arange(30), 0]
    assert not fit_auto(x[twice], y[twice], x[twice, 0], groups=twice).slips.any()


@pytest.mark.parametrize("column", [0, 2])
def test_predictions_follow_a_source_outwards_and_never_turn_back(column):
    rng = np.random.default_rng(2)
    x = rng.normal(size=(ROWS, 3)) * [1, 1, 0]
    found = fit_auto(x, x.sum(axis=1) + rng.normal(0, 0.1, ROWS), x.sum(axis=1))
    far = np.outer([3, 6, 12, 50, 1e3, 1e9], np.eye(3)[column])
    guarded = found.guard.apply(far, far.sum(axis=1, keepdims=True))[1][:, 0]
    assert guarded[:3].tolist() == [3, 6, 12]
    assert (np.diff(guarded) >= 0).all()
    assert predict(found, far, far.sum(axis=1))[2:].min() > 4


@given(st.integers(0, 1000), st.integers(1, 5))
def test_no_mixture_beats_the_convex_weights(seed, members):
    rng = np.random.default_rng(seed)
    residuals = rng.normal(size=(8, members)) * 10.0 ** rng.integers(-3, 4, members)
    weights = convex_weights(residuals)
    assert weights.min() >= 0
    assert weights.sum() == pytest.approx(1)
    others = 0.99 * weights + 0.01 * np.eye(members)
    assert rmse(residuals @ weights) <= min(map(rmse, others @ residuals.T)) * (1 + 1e-9)


def test_weights_keep_to_the_prior_until_the_rows_say_otherwise():
    errors, prior = np.random.default_rng(0).normal(size=(50, 1)), np.array([0.7, 0.3])
    assert member_weights(errors * [1, 1], prior, 1) == pytest.approx(prior)
    assert member_weights(errors * [1, 0.01], prior, 1).tolist() == [0, 1]


@given(st.lists(st.integers(1, 9), min_size=2, max_size=30), st.integers(2, 10), st.integers(0, 99))
def test_folds_keep_groups_whole_and_are_even(sizes, count, seed):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    folds = assign_folds(groups, count, seed)
    assert len(set(zip(groups, folds, strict=True))) == len(sizes)
    filled = np.bincount(folds)
    assert np.count_nonzero(filled) == min(count, len(sizes))
    assert np.ptp(filled) <= max(sizes)


def test_many_useless_sources_hide_neither_a_good_one_nor_the_error():
    ratios, honesty = [], []
    for x, y, source, rng in map(task, range(4)):
        sources = np.c_[rng.normal(size=(len(y), 20)), source]
        found = fit_auto(x[:ROWS], y[:ROWS], sources[:ROWS])
        assert np.argmax(found.gains) == 20
        true = rmse(predict(found, x[ROWS:], sources[ROWS:]) - y[ROWS:])
        ratios.append(true / error(x, y, source))
        honesty.append(rmse(found.residuals) / true)
    assert np.mean(ratios) < 1.15
    assert np.mean(honesty) > 0.9
