"""The prior over people's weights, by EM."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.methods.arrays import Matrix
from app.methods.choices.answers import Batch
from app.methods.choices.basis import Basis
from app.methods.choices.belief import Belief
from app.methods.choices.posterior import Effort, State, posterior

ROUNDS, EACH_ROUND = 60, Effort(1, 0.5)
SETTLED = 3e-5
"""The divergence from one round's prior to the next, for each term."""
FLAT_PEOPLE = 5
# A new study's people may be unlike the old one's, and must be able to outvote them.
MOST_INHERITED = 30


@dataclass(frozen=True)
class Population:
    basis: Basis
    belief: Belief
    people: int = 0
    """How many it was learnt from."""

    @classmethod
    def flat(cls, basis: Basis) -> Self:
        return cls(basis, Belief.flat(basis.size))

    @property
    def weight(self) -> float:
        """How many people it counts for, when others are added."""
        return max(FLAT_PEOPLE, len(self.belief.mean) / 2) + min(self.people, MOST_INHERITED)


def learn(batches: Sequence[Batch], before: Population) -> Population:
    """Each round takes every posterior one round further, and then fits μ and Σ to them."""
    prior, states = before.belief, list[State | None](None for _ in batches)
    for _ in range(ROUNDS):
        means, scatter = [], np.zeros_like(prior.covariance)
        for at, batch in enumerate(batches):
            belief, states[at] = posterior(batch, prior, states[at], EACH_ROUND)
            means.append(belief.mean)
            scatter += belief.covariance.sum(axis=0)
        prior, last = _maximise(np.vstack(means), scatter, before), prior
        if divergence(prior, last) < SETTLED * len(prior.mean):
            break
    return Population(before.basis, prior, before.people + sum(map(len, means)))


def _maximise(means: Matrix, scatter: Matrix, before: Population) -> Belief:
    """Under a normal and inverse-Wishart prior, which acts as that many people drawn from it."""
    weight, earlier = before.weight, before.belief
    total = len(means) + weight
    mean = (means.sum(axis=0) + weight * earlier.mean) / total
    around = np.vstack([means - mean, np.sqrt(weight) * (earlier.mean - mean)])
    covariance = (scatter + around.T @ around + weight * earlier.covariance) / total
    return Belief(mean, (covariance + covariance.T) / 2)


def divergence(one: Belief, other: Belief) -> float:
    """Kullback and Leibler's."""
    ratio, gap = np.linalg.solve(other.covariance, one.covariance), one.mean - other.mean
    far = gap @ np.linalg.solve(other.covariance, gap)
    return float(np.trace(ratio) - len(gap) - np.linalg.slogdet(ratio)[1] + far) / 2
