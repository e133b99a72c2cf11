"""Each person's posterior, as a normal distribution, for a batch of people at once.

Laplace's approximation takes the likelihood's slope and curvature at the mode. An answer says that
a difference is large but not how large, so the mode falls short of the mean, and EM on modes learns
tastes that are too weak and too alike. Here the first round is Laplace's, and later ones average
slope and curvature over the belief so far, which gives the variational solution.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.methods.arrays import Matrix
from app.methods.choices.answers import Answers, Array, Batch, Terms
from app.methods.choices.belief import Belief
from app.methods.choices.likelihood import Doubted, Objective

# A whole step of the doubt can swing back and forth for ever.
DAMPING = 0.8
SETTLED = 0.005
"""The share by which a doubt may still be off."""


class Effort(NamedTuple):
    rounds: int
    tolerance: float
    """For the mean in each round. The curvature is only as good as the mean."""


THOROUGH = Effort(30, 0.01)


class State(NamedTuple):
    """Where the search stands. A like problem is solved sooner from there."""

    weights: Matrix
    doubts: list[Array]
    """For each block, the covariance of the gaps' utilities in each answer."""


def posterior(
    batch: Batch, prior: Belief, start: State | None = None, effort: Effort = THOROUGH
) -> tuple[Belief, State]:
    weights, doubts = start or State(
        np.tile(prior.mean, (len(batch[0].gaps), 1)),
        [np.zeros((*block.padding.shape, block.padding.shape[-1])) for block in batch],
    )
    for _ in range(effort.rounds):
        objective = Objective(list(map(Doubted.of, batch, doubts)), prior)
        belief = objective.minimise(weights, effort.tolerance)
        goals = [_doubt(block.gaps, belief.covariance) for block in batch]
        pairs = list(zip(doubts, goals, strict=True))
        weights, doubts = belief.mean, [old + DAMPING * (goal - old) for old, goal in pairs]
        if all(np.allclose(old, goal, SETTLED, SETTLED) for old, goal in pairs):
            break
    return belief, State(weights, doubts)


def _doubt(gaps: Array, covariance: Array) -> Array:
    return (gaps.reshape(len(gaps), -1, gaps.shape[-1]) @ covariance).reshape(gaps.shape) @ gaps.mT


def belief_after(answers: Answers, basis: Terms, prior: Belief) -> Belief:
    """Of one person who gave all these."""
    if not len(answers.sizes):
        return prior
    (batch,) = replace(answers, people=np.zeros_like(answers.people)).batches(basis)
    found, _ = posterior(batch, prior)
    return Belief(found.mean[0], found.covariance[0])
