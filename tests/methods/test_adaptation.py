from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from app.methods.adaptation import Labels, Spectra, adapt, calibration
from app.methods.auto import auto, auto_grid
from app.methods.comparison import rmse
from app.methods.folds import assign_folds
from app.methods.sample import Sample
from tests.spectra import spectra, summary_of

BENCH = summary_of(spectra(120)).summary


def target_of(frame):
    return Spectra(frame.drop(columns="y").to_numpy(), np.zeros(len(frame), int))


def labels_of(y, groups=None):
    groups = np.arange(len(y)) if groups is None else groups
    return Labels(np.array(y), assign_folds(groups, 5, 0), groups)


def test_with_all_directions_pooling_is_ridge_on_the_rows_themselves():
    frames = [spectra(120, seed, instrument=seed, points=24) for seed in range(2)]
    summaries, target = [summary_of(f).summary for f in frames], spectra(30, 5, 3, points=24)
    found = adapt(summaries, target_of(target), labels_of(target.y[:8])).each["pooled"]
    rows = np.vstack([*frames, target[:8]])
    alpha = np.sqrt(summaries[0].linear.penalty * summaries[1].linear.penalty)
    expected = Ridge(alpha).fit(rows[:, :-1], rows[:, -1]).predict(target_of(target).rows)
    assert found.predict(target_of(target)) == pytest.approx(expected)

    own = Ridge(summaries[0].linear.penalty).fit(rows[:120, :-1], rows[:120, -1])
    assert calibration(summaries[0]).apply(rows[:, :-1])[:, 0] == pytest.approx(
        own.predict(rows[:, :-1])
    )


def test_the_order_of_rows_and_of_summaries_does_not_count():
    frames, target = [spectra(80, s, instrument=s) for s in range(2)], spectra(50, 7, 2)
    first = summary_of(frames[0], rbf=True)

    def fitted(frames, target):
        summaries = [summary_of(frame, like=first).summary for frame in frames]
        return adapt(summaries, target_of(target))

    one = fitted(frames, target)
    other = fitted([f.sample(frac=1, random_state=1) for f in frames[::-1]], target[::-1])
    assert set(one.each) == {"pooled", "centring", "alignment", "tca", "tca_rbf"}
    for name, found in one.each.items():
        again = other.each[name].predict(target_of(target))[::-1]
        assert found.predict(target_of(target)) == pytest.approx(again, rel=1e-6)


@pytest.mark.parametrize("size", [1, 2, 12])
def test_a_left_out_group_is_predicted_as_by_a_fit_without_it(size):
    target, groups = spectra(60, 1, 1), np.arange(5 * size) // size
    options = {"forced": "tca", "components": 5}
    found = adapt([BENCH], target_of(target), labels_of(target.y[: 5 * size], groups), **options)
    candidate, z = found.chosen.candidate, found.chosen.coordinates.z[: 5 * size]
    design, y = candidate.design(z, 0 * groups), target.y[: 5 * size].to_numpy()
    left_out = np.empty_like(y)
    for group in range(5):
        theta, _ = candidate.solve(design[groups != group], y[groups != group])
        left_out[groups == group] = design[groups == group] @ theta + candidate.level
    assert np.isclose(found.trial.errors, np.mean((left_out - y) ** 2)).any()


def test_no_label_reaches_its_own_fold_through_the_adapted_source():
    target = spectra(40, 1, 1)
    labels, rows = labels_of(target.y[:15]), target_of(target)
    fold = labels.folds == 2

    def held_out(y):
        trial = adapt([BENCH], rows, replace(labels, y=y)).trial
        sample = Sample(rows.rows[:15], y, trial.winner[:, None], labels.folds, labels.groups)
        grid = auto_grid(None, [0, 0.5], [0, 0.5, 1], 15)
        sample = replace(sample, by_fold=trial.by_fold)
        search = auto(sample, grid, rescale=False, seed=0, progress=lambda share: None).search
        return trial.by_fold[2], search

    (before, one), (after, other) = held_out(labels.y), held_out(labels.y + 3 * fold)
    assert after == pytest.approx(before)
    cell = one.best(0)._replace(tau=0.5, rho=0.5)
    assert other.held_out(cell)[fold] == pytest.approx(one.held_out(cell)[fold])
    assert other.held_out(cell)[~fold] != pytest.approx(one.held_out(cell)[~fold])


def test_labels_in_other_units_are_met_by_slope_and_bias():
    target = spectra(60, 1, 1)
    y = 1000 - 50 * target.y
    found = adapt([BENCH], target_of(target), labels_of(y[:6]))
    assert found.chosen.candidate.settings == {"slope_and_bias": True}
    assert rmse(found.chosen.predict(target_of(target)) - y) < 0.3 * y.std()


def test_sources_that_differ_in_their_samples_are_pooled_and_not_levelled():
    summaries = [BENCH, summary_of(spectra(120, 1, stronger=4)).summary]
    nothing = Spectra(np.empty((0, 60)), np.empty(0, int))
    assert adapt(summaries, nothing).chosen.candidate.approach == "pooled"


def test_alignment_shuns_a_direction_in_which_only_the_target_varies():
    target = spectra(200, 1)
    along = calibration(BENCH).weights[:, 0]
    noise = np.random.default_rng(0).normal(0, 10, 200)[:, None] * along / (along @ along)
    rows = Spectra(target_of(target).rows + noise, np.zeros(200, int))
    errors = {n: rmse(f.predict(rows) - target.y) for n, f in adapt([BENCH], rows).each.items()}
    assert errors["alignment"] < 0.5 * errors["centring"]
