"""The mathematics of preferences, against finite differences, quadrature and brute force."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import entr, expit, log_expit, logsumexp, softmax

from app.methods.choices.answers import Answers
from app.methods.choices.basis import Basis
from app.methods.choices.belief import Belief
from app.methods.choices.held_out import learn_and_try
from app.methods.choices.likelihood import Doubted, Objective
from app.methods.choices.population import Population, learn
from app.methods.choices.posterior import belief_after, posterior
from app.methods.choices.questions import certainty, most_informative
from app.methods.choices.ranges import Ranges

SEEDS = st.integers(0, 10**6)


def plain(terms):
    return Basis(
        "linear", np.zeros(terms), np.ones(terms), np.empty((0, terms)), np.empty((0, 0)), 1
    )


def some_belief(rng, terms):
    root = rng.normal(size=(terms, terms)) / np.sqrt(terms)
    return Belief(rng.normal(size=terms), root @ root.T + 0.2 * np.eye(terms))


def simulate(rng, weights, counts, most=4):
    people = np.repeat(np.arange(len(weights)), counts)
    sizes = rng.integers(2, most + 1, len(people))
    rows = rng.normal(size=(sizes.sum(), weights.shape[1]))
    noisy = (rows * weights[np.repeat(people, sizes)]).sum(axis=1) + rng.gumbel(size=len(rows))
    chosen = [part.argmax() for part in np.split(noisy, np.cumsum(sizes)[:-1])]
    return Answers(rows, sizes, np.array(chosen), people)


def log_likelihood(answers, weights):
    parts = np.split(answers.rows @ weights.T, np.cumsum(answers.sizes)[:-1])
    return sum(u[at] - logsumexp(u, axis=0) for u, at in zip(parts, answers.chosen, strict=True))


@given(SEEDS, st.integers(1, 8), st.integers(1, 6), st.sampled_from([0, 1]))
def test_gradient_and_hessian_match_finite_differences(seed, terms, count, doubt):
    rng = np.random.default_rng(seed)
    prior, weights = some_belief(rng, terms), rng.normal(size=(1, terms))
    answers, precision = simulate(rng, weights, count), np.linalg.inv(prior.covariance)
    (batch,) = answers.batches(plain(terms))
    doubts = [doubt * block.gaps @ block.gaps.mT for block in batch]
    objective = Objective(list(map(Doubted.of, batch, doubts)), prior)

    def at(shift):
        return objective.at(weights + shift)

    pairs = [(at(step), at(-step)) for step in 1e-5 * np.eye(terms)]
    slopes = [(up.loss - down.loss)[0] / 2e-5 for up, down in pairs]
    hessian = np.array([(up.gradient - down.gradient)[0] / 2e-5 for up, down in pairs])
    assert at(0).gradient[0] == pytest.approx(slopes, abs=1e-6)
    found = objective.inverse_hessian(at(0))[0]
    assert found @ hessian == pytest.approx(np.eye(terms), abs=1e-5)
    if not doubt:
        gap = weights[0] - prior.mean
        assert at(0).loss == pytest.approx(
            gap @ precision @ gap / 2 - log_likelihood(answers, weights)
        )


@given(SEEDS, st.integers(1, 12))
def test_a_posterior_is_close_to_the_exact_one(seed, count):
    rng = np.random.default_rng(seed)
    prior = some_belief(rng, 2)
    answers = simulate(rng, rng.multivariate_normal(prior.mean, prior.covariance, 1), count)
    z = np.array(list(product(np.linspace(-6, 6, 61), repeat=2)))
    grid = prior.mean + z @ prior.root.T
    shares = softmax(log_likelihood(answers, grid) - (z**2).sum(axis=1) / 2)
    spread = np.sqrt(np.diag(np.cov(grid.T, aweights=shares, ddof=0)))
    found = belief_after(answers, plain(2), prior)
    assert np.abs((found.mean - shares @ grid) / spread).max() < 0.15
    assert found.spread(np.eye(2)) == pytest.approx(spread, rel=0.15)


@pytest.mark.parametrize("variance", [1, 10, 100, 1e3, 1e5])
@pytest.mark.parametrize("wins", [1, 3, 60, 1000])
def test_an_item_that_always_wins_gets_about_the_exact_chance(variance, wins):
    zeros, grid = np.zeros(wins, int), np.linspace(-6, 6, 40_001) * np.sqrt(variance)
    answers = Answers(np.tile([[1.0], [0]], (wins, 1)), zeros + 2, zeros, zeros)
    found = belief_after(answers, lambda rows: rows, Belief(np.zeros(1), variance * np.eye(1)))
    exact = softmax(wins * log_expit(grid) - grid**2 / 2 / variance) @ expit(grid)
    chance = found.probabilities(answers.rows[:2], answers.sizes[:1])[0]
    assert chance == pytest.approx(exact, abs=0.02)


def test_people_in_a_batch_get_what_they_would_alone():
    rng, prior = np.random.default_rng(0), Belief.flat(3)
    answers = simulate(rng, rng.normal(size=(40, 3)), rng.integers(5, 12, 40))
    together = [posterior(batch, prior)[0].mean for batch in answers.batches(plain(3))]
    assert len(together) < 35
    together = np.vstack(together)
    for person in range(40):
        alone = belief_after(answers.take(answers.people == person), plain(3), prior).mean
        assert np.abs(together - alone).max(axis=1).min() < 0.01


def test_one_wide_question_pads_no_other():
    sizes, zeros = np.array([2] * 500 + [100]), np.zeros(501, int)
    (batch,) = Answers(np.zeros((1100, 1)), sizes, zeros, zeros).batches(plain(1))
    assert sum(block.padding.size for block in batch) == 599


@pytest.mark.parametrize(("seed", "most"), [(0, 2), (1, 2), (2, 5)])
def test_em_recovers_a_known_population(seed, most):
    rng = np.random.default_rng(seed)
    truth = some_belief(rng, 4)
    weights = rng.multivariate_normal(truth.mean, truth.covariance, 1500)
    batches = simulate(rng, weights, 15, most).batches(plain(4))
    found = learn(batches, Population.flat(plain(4))).belief
    assert found.mean == pytest.approx(truth.mean, abs=0.15)
    assert np.linalg.norm(found.covariance - truth.covariance) < 0.2 * np.linalg.norm(
        truth.covariance
    )


def test_held_out_people_who_toss_coins_cannot_be_predicted():
    answers = simulate(np.random.default_rng(0), np.zeros((30, 12)), 10)
    population, flat, pooled, guess = learn_and_try(
        answers, Population.flat(plain(12)), lambda share: None
    )[1].losses.mean(axis=0)
    assert guess < min(population, flat, pooled)


def information(drawn, rows):
    chances = softmax(drawn[list(rows)], axis=0)
    return entr(chances.mean(axis=1)).sum() - entr(chances).sum(axis=0).mean()


@pytest.mark.parametrize("seed", range(8))
def test_the_question_has_nearly_the_most_information(seed):
    rng = np.random.default_rng(seed)
    belief, terms = some_belief(rng, 4), rng.normal(size=(14, 4))
    drawn = terms @ rng.multivariate_normal(belief.mean, belief.covariance, 4000).T
    for size, share in (2, 0.97), (3, 0.88):
        most = max(information(drawn, rows) for rows in combinations(range(14), size))
        assert information(drawn, most_informative(belief, terms, size)) > share * most


def test_certainty_and_probabilities_average_over_the_belief():
    rng = np.random.default_rng(0)
    belief, terms = some_belief(rng, 4), rng.normal(size=(6, 4))
    drawn = terms @ rng.multivariate_normal(belief.mean, belief.covariance, 100_000).T
    best = [certainty(belief, row[None], terms).best for row in terms]
    assert best == pytest.approx(np.bincount(drawn.argmax(axis=0), minlength=6) / 1e5, abs=0.03)
    expected = np.r_[softmax(drawn[:2], axis=0), softmax(drawn[2:], axis=0)].mean(axis=1)
    assert belief.probabilities(terms, np.array([2, 4])) == pytest.approx(expected, abs=0.015)


@given(SEEDS, st.sampled_from(["linear", "quadratic", "rbf"]), st.integers(-80, 80))
def test_wild_alternatives_give_finite_beliefs(seed, utility, power):
    rng = np.random.default_rng(seed)
    basis = Basis.fit(utility, rng.normal(size=(rng.integers(1, 30), 3)))
    answers = simulate(rng, rng.normal(size=(1, 3)), rng.integers(1, 9))
    answers.rows[rng.random(len(answers.rows)) < 0.5] *= 10.0**power
    belief, terms = belief_after(answers, basis, Belief.flat(basis.size)), basis(answers.rows)
    assert belief.probabilities(terms, answers.sizes).sum() == pytest.approx(len(answers.sizes))
    assert len(set(most_informative(belief, terms, min(3, len(terms))))) == min(3, len(terms))


@pytest.mark.parametrize("seed", range(3))
def test_wild_alternatives_do_not_make_em_run_away(seed):
    rng = np.random.default_rng(seed)
    answers = simulate(rng, rng.normal(size=(4, 2)), 6)
    answers.rows[rng.random(len(answers.rows)) < 0.3] *= 1e4
    found = learn(answers.batches(plain(2)), Population.flat(plain(2))).belief
    assert np.trace(found.covariance) < 100


@given(SEEDS, st.integers(1, 8))
def test_the_peak_of_a_bowl_is_found_on_the_grid(seed, count):
    rng = np.random.default_rng(seed)
    ranges = Ranges(np.full(count, -5.0), np.full(count, 5.0), np.full(count, 0.01))
    peak, shape = rng.uniform(-4, 4, count), some_belief(rng, count).covariance

    def utility(rows):
        return -(((rows - peak) @ shape) * (rows - peak)).sum(axis=1)

    best = ranges.best(utility, ranges.sample())
    assert utility(best[None]) > -0.01
    assert np.array_equal(ranges.snap(best), best)
