"""Each person's posterior, as a normal distribution, for a batch of people at once.

Laplace's approximation takes the likelihood's slope and curvature at the mode. An answer says that
a difference is large but not how large, so the mode falls short of the mean, and EM on modes learns
tastes that are too weak and too alike. Here the first step is Laplace's, and the later ones average
slope and curvature over the belief so far (Opper and Archambeau 2009).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.methods.arrays import Matrix, Vector
from app.methods.choices.answers import Answers, Array, Batch, Terms
from app.methods.choices.belief import Belief, normals, root_of

STEPS, HALVINGS, NODES = 50, 40, 16
# A whole step of the covariance can swing back and forth for ever.
DAMPING = 0.7
SETTLED = 1e-5
"""The squared length of a step, in standard deviations."""


class State(NamedTuple):
    """Where the search stands. A like problem is solved sooner from there."""

    weights: Matrix
    doubt: Array
    """(P, Q, A, A): the covariance of the gaps' utilities in each answer."""


class Point(NamedTuple):
    """Each person's negative log posterior."""

    loss: Vector
    gradient: Matrix
    rejected: Array
    """(P, Q, A, nodes): each rejected alternative's probability."""


def evaluate(batch: Batch, mean: Vector, precision: Matrix, weights: Matrix, noise: Array) -> Point:
    """Σ log(1 + Σ exp(wᵀgap + noise)) + ½(w − μ)ᵀΣ⁻¹(w − μ), averaged over the noise's nodes."""
    utilities = (np.einsum("pqad,pd->pqa", batch.gaps, weights) + batch.padding)[..., None] + noise
    top = utilities.max(axis=2, initial=0, keepdims=True)
    shares = np.exp(utilities - top)
    total = np.exp(-top) + shares.sum(axis=2, keepdims=True)
    rejected, pull = shares / total, (weights - mean) @ precision
    loss = (top + np.log(total)).mean(axis=3).sum(axis=(1, 2))
    gradient = np.einsum("pqa,pqad->pd", rejected.mean(axis=3), batch.gaps)
    return Point(loss + ((weights - mean) * pull).sum(axis=1) / 2, gradient + pull, rejected)


def inverse_hessian(batch: Batch, prior: Belief, precision: Matrix, rejected: Array) -> Array:
    """(Σ⁻¹ + BᵀB)⁻¹, where BᵀB sums Gᵀ(diag p − ppᵀ)G over the answers' gaps G."""
    curvature = rejected.mean(axis=3)[..., None] * np.eye(rejected.shape[2])
    curvature -= rejected @ rejected.mT / rejected.shape[3]
    b = (root_of(curvature).mT @ batch.gaps).reshape(len(rejected), -1, len(precision))
    if b.shape[1] >= len(precision):
        return np.asarray(np.linalg.inv(precision + b.mT @ b))
    # Woodbury's identity, for people with fewer answers than terms.
    spread = b @ prior.covariance
    inner = np.linalg.inv(np.eye(b.shape[1]) + spread @ b.mT)
    return np.asarray(prior.covariance - spread.mT @ (inner @ spread))


def posterior(
    batch: Batch, prior: Belief, start: State | None = None, steps: int = STEPS
) -> tuple[Belief, State]:
    """By damped Newton steps, from `start` or the prior's mean."""
    precision, gaps = np.asarray(np.linalg.inv(prior.covariance)), batch.gaps
    people, _, others, terms = gaps.shape
    weights, doubt = start or (
        np.tile(prior.mean, (people, 1)),
        np.zeros((*gaps.shape[:3], others)),
    )
    nodes = normals(others, max(NODES, 4 * others))
    for _ in range(steps):
        noise = root_of(doubt) @ nodes
        point = evaluate(batch, prior.mean, precision, weights, noise)
        covariance = inverse_hessian(batch, prior, precision, point.rejected)
        step = -np.einsum("pde,pe->pd", covariance, point.gradient)
        decrement = -(step * point.gradient).sum(axis=1)
        for _ in range(HALVINGS):
            loss = evaluate(batch, prior.mean, precision, weights + step, noise).loss
            if not (is_worse := loss > point.loss * (1 + 1e-9) + 1e-9).any():
                break
            step[is_worse] /= 2
        spread = (gaps.reshape(people, -1, terms) @ covariance).reshape(gaps.shape) @ gaps.mT
        change = ((spread - doubt) ** 2).sum(axis=(2, 3)) / (1 + (spread**2).sum(axis=(2, 3)))
        weights, doubt = weights + step, doubt + DAMPING * (spread - doubt)
        if max(decrement.max(), change.max(initial=0)) < SETTLED:
            break
    return Belief(weights, covariance), State(weights, doubt)


def belief_after(answers: Answers, basis: Terms, prior: Belief) -> Belief:
    """Of one person who gave all these."""
    if not len(answers.sizes):
        return prior
    (batch,) = replace(answers, people=np.zeros_like(answers.people)).batches(basis)
    found, _ = posterior(batch, prior)
    return Belief(found.mean[0], found.covariance[0])
