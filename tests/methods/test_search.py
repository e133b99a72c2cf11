import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import linear_model
from sklearn.preprocessing import StandardScaler

from app.methods.blend import RHOS, TAUS, regime, transformed_target
from app.methods.comparison import rmse
from app.methods.forest import Forest
from app.methods.network import Network
from app.methods.ridge import ALPHAS, Ridge
from app.methods.scaling import Standardiser
from app.methods.search import Grid
from app.methods.source_scale import SourceScale
from app.methods.transfer import paper
from tests.methods.samples import sample_of

LEARNERS = [Ridge(), Forest(), Network()]


def run(sample, learners=LEARNERS, taus=TAUS, rhos=RHOS, rescale=False):
    grid = Grid(learners, [taus] * len(learners), rhos)
    return paper(sample, grid, rescale=rescale, seed=0, progress=lambda share: None)


def landscape(found):
    return np.sqrt([found.search.errors(at) for at in range(len(found.search.grid.learners))])


def cell(found):
    return found.members[0].cell[1:]


def related(rows=30, features=4):
    rng = np.random.default_rng(0)
    x = rng.normal(3, 2, (rows, features))
    return sample_of(
        x, np.sin(x[:, 0]) + x[:, 1] / 3 + rng.normal(0, 0.1, rows), 9 * np.sin(x[:, 0])
    )


def brute_force(sample, predict, tau, rho):
    """One cell, with a fit of its own in each fold, straight from equations 6 and 7."""
    errors = []
    for fold in range(5):
        train, test, y = sample.folds != fold, sample.folds == fold, sample.y[sample.folds != fold]
        source = SourceScale.fit(sample.sources[train], y, rescale=True).apply(sample.sources)
        x = StandardScaler().fit(sample.x[train]).transform(sample.x)
        z = (y - tau * source[train]) / (1 - tau)
        learnt = predict(x[train], (z - y.mean()) / y.std(), x[test]) * y.std() + y.mean()
        errors.extend(sample.y[test] - (1 - rho) * learnt - rho * source[test])
    return np.sqrt(np.mean(np.square(errors)))


def one_at_a_time(learner):
    return lambda x, z, new: next(learner.fit(x, z[None], 0)).predict(new)


@pytest.mark.parametrize("features", [4, 45])
def test_the_fast_search_equals_brute_force(features):
    sample, taus, rhos = related(features=features), [-1, 0, 0.5, 0.9], [0, 0.4, 1]
    plain = [
        lambda x, z, new: linear_model.RidgeCV(ALPHAS).fit(x, z).predict(new),
        *map(one_at_a_time, LEARNERS[1:]),
    ]
    expected = np.array(
        [[[brute_force(sample, f, t, r) for r in rhos] for t in taus] for f in plain]
    )
    found = run(sample, taus=taus, rhos=rhos, rescale=True)
    assert landscape(found) == pytest.approx(expected, rel=1e-6)
    winner = found.members[0].cell.learner, taus.index(cell(found)[0]), rhos.index(found.rho)
    assert expected[winner] == pytest.approx(expected.min())
    assert np.sqrt(np.mean(found.residuals**2)) == pytest.approx(expected.min())
    assert rmse(found.target_only) == pytest.approx(expected[:, 1, 0].min())
    assert rmse(sample.y - found.search.source) == pytest.approx(expected[0, 0, 2])


def test_target_only_is_measured_when_the_grid_leaves_it_out():
    fixed = run(related(), taus=[0.5], rhos=[0.5])
    assert cell(fixed) == (0.5, 0.5)
    assert fixed.target_only == pytest.approx(run(related()).target_only)


def test_a_rows_held_out_prediction_does_not_see_its_label():
    sample = related()
    moved = sample_of(sample.x, sample.y + 100 * (np.arange(30) == 0), sample.sources)
    for learner in LEARNERS:
        first, second = (run(s, [learner], [0.4], [0.6], rescale=True) for s in (sample, moved))
        assert second.residuals[0] - first.residuals[0] == pytest.approx(100)


def test_units_change_nothing():
    sample = related()
    other = sample_of(sample.x * [1e6, 1, 1e-6, 1] + 7, sample.y * 1e-9, 273 - 50 * sample.sources)
    first, second = (run(s, [Ridge()], rescale=True) for s in (sample, other))
    assert landscape(second) * 1e9 == pytest.approx(landscape(first), rel=1e-6)
    assert cell(second) == cell(first)


@given(st.floats(-50, 0.99), st.integers(0, 1000))
def test_fitting_z_minimises_equation_6(tau, seed):
    rng = np.random.default_rng(seed)
    x, (y, source) = rng.normal(size=(12, 3)), rng.normal(size=(2, 12))
    f = x @ np.linalg.lstsq(x, transformed_target(y, source, tau))[0]
    assert x.T @ ((f - y) - tau * (f - source)) == pytest.approx(0, abs=1e-8)


def made_for(kind, seed):
    rng = np.random.default_rng(seed)
    if kind == "similarity":
        # Labels are noisy, and the source is right on average but rough. A learner smooths it.
        x = rng.normal(size=(12_000, 100))
        truth = x @ rng.normal(size=100) / 10
        y, source = truth + rng.normal(0, 3, (2, 12_000))
        return sample_of(x, y, source), Ridge(alpha=1e-4)
    x = rng.normal(size=(200, 3))
    linear, wave = x @ [1, -2, 0.5], 3 * np.sin(9 * x[:, 0])
    y, source = {
        "source_only": (wave, wave),
        "no_transfer": (linear, rng.normal(0, 30, 200)),
        # The target is 0.6 of the source, and the rest is linear.
        "density_ratio": (0.6 * wave + linear, wave),
    }[kind]
    return sample_of(x, y + rng.normal(0, 0.05, 200), source), Ridge()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["no_transfer", "source_only", "density_ratio", "similarity"])
def test_each_regime_is_chosen_on_data_made_for_it(kind, seed):
    sample, learner = made_for(kind, seed)
    found = run(sample, [learner])
    assert regime(*cell(found), RHOS) == kind


@pytest.mark.parametrize(
    ("tau", "rho", "rhos", "expected"),
    [
        (0.4, 0.5, RHOS, "hybrid"),
        (0.43, 0.4, RHOS, "density_ratio"),
        (0.43, 0.4, [0.39, 0.4], "hybrid"),
        (-1, 0.1, RHOS, "hybrid"),
        (0.4, 0, [0, 1], "hybrid"),
        (0.4, 0.7, [0.7], "hybrid"),
        (-2, 1, RHOS, "source_only"),
    ],
)
def test_regimes_reach_half_a_step(tau, rho, rhos, expected):
    assert regime(tau, rho, rhos) == expected


def figure_2(alpha, noise):
    """The best cell on the paper's toy data, in its landscape averaged over draws."""
    rng, landscapes = np.random.default_rng(0), []
    for _ in range(20):
        theta_s, theta_w = rng.normal(size=(2, 300))
        x = rng.normal(size=(50, 300))
        y = x @ ((1 - alpha) * theta_s + alpha * theta_w) + rng.normal(0, noise, 50)
        landscapes.append(run(sample_of(x, y, x @ theta_s), [Ridge(alpha=1e-4)]).search.errors(0))
    mean = np.mean(landscapes, axis=0)
    t, r = np.unravel_index(mean.argmin(), mean.shape)
    return TAUS[t], RHOS[r]


def test_the_trend_of_figure_2():
    assert figure_2(alpha=0, noise=1)[1] == 1
    # As the tasks part, the best cell slides down the diagonal.
    diagonal = [figure_2(alpha, noise=1) for alpha in (0.25, 0.5, 0.75)]
    assert all(abs(tau - rho) < 0.15 for tau, rho in diagonal)
    assert 1 > diagonal[0][1] > diagonal[1][1] > diagonal[2][1] > 0
    # With noise as well, it leaves for negative τ and ρ near 0.
    tau, rho = figure_2(alpha=1, noise=30)
    assert tau < 0
    assert rho <= 0.1


def test_a_column_that_differs_by_rounding_is_constant():
    values = np.array([[0.1 + 0.2], [0.3], [0.3]])
    assert Standardiser.fit(values).apply(values + 1).tolist() == [[0]] * 3


@pytest.mark.parametrize("learner", LEARNERS, ids=repr)
def test_what_the_rows_never_varied_changes_no_prediction(learner):
    sample = related()
    x = np.c_[sample.x, sample.x[:, 0], np.full(30, 101325)]
    predict = run(sample_of(x, sample.y, sample.sources), [learner]).members[0].model.predict
    assert predict(x + np.eye(6)[5] * 1e30).tolist() == predict(x).tolist()
    if learner.name != "forest":  # A tree splits on either of two equal columns.
        assert predict(x + np.array([50, 0, 0, 0, -50, 0])) == pytest.approx(predict(x))


@pytest.mark.parametrize(("slope", "intercept"), [(1, 0), (-1, 0), (1000, 273.15)])
def test_the_source_gets_the_targets_units_and_sign(slope, intercept):
    y = related().y
    source = (y[:, None] - intercept) / slope
    assert SourceScale.fit(source, y, rescale=True).apply(source) == pytest.approx(y)
