"""`auto`: an average of each learner's best cell and of Gaussian processes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from app.methods.arrays import Vector
from app.methods.comparison import gain, rmse
from app.methods.folds import splits
from app.methods.forest import Forest
from app.methods.guard import Guard
from app.methods.learner import Learner
from app.methods.network import Network
from app.methods.process import Chain, skewness
from app.methods.ridge import Ridge
from app.methods.sample import Sample
from app.methods.search import Cell, Grid, Search
from app.methods.slips import without_slips
from app.methods.tasks import Progress, run_all
from app.methods.transfer import Member, Transfer
from app.methods.weights import member_weights

# Prior weights: of the processes that read the sources, of those that do not, and of the learners.
WITH_SOURCES, WITHOUT_SOURCES, LEARNERS = 0.65, 0.2, 0.15
# Past this skewness, this share of a process's prior weight goes to one on the logarithm.
SKEWED, ON_LOGARITHM = 0.3, 0.3
# Of several sources, processes that read one each share this much of the first prior weight.
SINGLY = 0.4
# A source that was adapted to these very rows weighs, as it is, as much as this many groups would.
AS_IT_IS = 100
COARSE_TAUS = (0, 0.4, 0.8)
# On fewer rows a network adds nothing to the processes.
NETWORK_ROWS = 200


def auto_grid(
    learners: Sequence[Learner] | None, taus: Sequence[float], rhos: Sequence[float], rows: int
) -> Grid:
    """Ridge tries every τ, which costs it nothing. The others try those nearest a coarse few."""
    learners = learners or [Ridge(), Forest(), *([Network()] if rows >= NETWORK_ROWS else [])]
    few = sorted({min(taus, key=lambda tau: abs(tau - coarse)) for coarse in COARSE_TAUS})
    every = [isinstance(learner, Ridge) or len(taus) <= len(COARSE_TAUS) for learner in learners]
    return Grid(learners, [taus if free else few for free in every], rhos)


def auto(sample: Sample, grid: Grid, *, rescale: bool, seed: int, progress: Progress) -> Transfer:
    guard = Guard.fit(sample.x, sample.y, sample.sources)
    if sample.by_fold is None:
        sample = replace(sample, sources=guard.apply(sample.x, sample.sources)[1])
    else:
        guard = guard.trusting(sample.by_fold)
    search, chains = Search(sample, grid, rescale=rescale, seed=seed), _chains(sample, seed)
    run_all([*(chain.steps for chain in chains), *search.tasks], progress)
    y, learners = sample.y, range(len(grid.learners))
    blends = [_chosen_without_each_fold(search, learner) for learner in learners]
    tamed = without_slips(sample, [*(chain.held_out for chain in chains), *blends])
    if (tamed != y).any():
        chains = _chains(replace(sample, y=tamed), seed)
        run_all([chain.steps for chain in chains])

    each = [LEARNERS / len(learners)] * len(learners)
    held_out = [chain.held_out for chain in chains] + blends
    parts: list[Chain | Cell] = [*chains, *map(search.best, learners)]
    priors = [*chains.values(), *each]
    if sample.by_fold is not None:
        parts.append(Cell(0, 0, 1))
        held_out.append(search.source)
        priors.append(AS_IT_IS / (sample.groups.max() + 1))
    weights, average = _weigh(sample, tamed, held_out, priors)
    alone = {chain: prior for chain, prior in chains.items() if not chain.sources}
    _, without = _weigh(
        sample,
        tamed,
        [chain.held_out for chain in alone] + [search.held_out(Cell(i, 0, 0)) for i in learners],
        [*(prior / WITHOUT_SOURCES * (1 - LEARNERS) for prior in alone.values()), *each],
    )

    errors = [rmse(y - predictions) for predictions in held_out]
    main, plain = next(iter(chains)), next(iter(alone))
    singly = [chain for chain in chains if 1 == len(chain.sources) < len(main.sources)]
    pairs = [(chain.held_out, plain.held_out) for chain in singly] or [(average, without)]
    return Transfer(
        search=search,
        members=_members(search, parts, weights, errors),
        residuals=y - average,
        target_only=y - without,
        gains=[gain(tamed - aided, tamed - unaided) for aided, unaided in pairs],
        noise=min(main.noise(), rmse(y - average) ** 2),
        control=(tamed - main.held_out, tamed - main.unaided),
        guard=guard,
        kernel=main.mean_kernel,
        slips=y - tamed,
    )


def _members(
    search: Search, parts: Sequence[Chain | Cell], weights: Vector, errors: Sequence[float]
) -> list[Member]:
    """Those that have any weight, refitted on all rows, the heaviest first."""
    members = {}

    def refit(at: int) -> None:
        part, weight = parts[at], float(weights[at])
        if isinstance(part, Cell):
            members[at] = Member(search.refit(part), weight, errors[at], part)
        else:
            members[at] = Member(part.refit(weight), weight, errors[at])

    order = sorted(np.flatnonzero(weights).tolist(), key=lambda at: -weights[at])
    run_all([[partial(refit, at)] for at in order])
    return [members[at] for at in order]


def _chains(sample: Sample, seed: int) -> dict[Chain, float]:
    """With their prior weights. The first reads all sources, on the target's own scale."""
    every = list(range(sample.sources.shape[1]))
    singly = every if len(every) > 1 else []
    together = WITH_SOURCES * (1 - SINGLY * bool(singly))
    skewed = abs(skewness(sample.y)) > SKEWED
    scales = {False: 1 - ON_LOGARITHM, True: ON_LOGARITHM} if skewed else {False: 1.0}
    return {
        Chain(sample, sources, seed, logarithm=logarithm): prior * share
        for sources, prior in ((every, together), ([], WITHOUT_SOURCES))
        for logarithm, share in scales.items()
    } | {Chain(sample, [source], seed): WITH_SOURCES * SINGLY / len(every) for source in singly}


def _chosen_without_each_fold(search: Search, learner: int) -> Vector:
    """Held-out predictions of the learner's best cell, where the choice is held out too."""
    held_out = np.empty_like(search.source)
    for train, test in splits(search.sample.folds):
        held_out[test] = search.held_out(search.best(learner, train))[test]
    return held_out


def _weigh(
    sample: Sample, y: Vector, held_out: Sequence[Vector], prior: Sequence[float]
) -> tuple[Vector, Vector]:
    """The weights from all rows, and each fold's average under weights from the other folds."""
    predictions, average = np.transpose(held_out), np.empty_like(y)
    independent = (sample.groups.max() + 1) / len(y)
    residuals = predictions - y[:, None]
    for train, test in splits(sample.folds):
        weights = member_weights(residuals[train], np.array(prior), independent)
        average[test] = predictions[test] @ weights
    return member_weights(residuals, np.array(prior), independent), average
