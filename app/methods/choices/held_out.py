"""Learning a population, and trying it on people whom it has not seen.

Each of their answers is predicted from their earlier ones, as it would be in use.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.methods.arrays import Indices, Matrix, Vector
from app.methods.choices.answers import Answers, Batch
from app.methods.choices.belief import Belief, normals, root_of, softmax
from app.methods.choices.population import Population, learn
from app.methods.choices.posterior import State, belief_after, posterior
from app.methods.tasks import Progress, run_all

FOLDS, TURNS, STEPS_A_TURN, NODES = 5, 20, 4, 64
# Further folds, or people in a fold, would add more time than precision.
ENOUGH_ANSWERS, MOST_PEOPLE, MOST_POOLED = 1500, 500, 20_000
RIVALS = "population", "flat", "pooled", "guess"


@dataclass(frozen=True)
class Trial:
    people: int
    turns: Indices
    """For each held-out answer, how many its person had given before."""
    losses: Matrix
    """Its log loss under each of the `RIVALS`."""


def learn_and_try(
    answers: Answers, before: Population, progress: Progress
) -> tuple[Population, Trial]:
    """It needs two people, numbered from 0."""
    order = np.random.default_rng(0).permutation(answers.people[-1] + 1)
    is_early, folds, count = answers.turns < TURNS, list[Indices](), 0
    for fold in np.array_split(order, min(FOLDS, len(order))):
        if count < ENOUGH_ANSWERS:
            folds.append(fold[:MOST_PEOPLE])
            count += int(np.count_nonzero(is_early & np.isin(answers.people, folds[-1])))
    learnt, tried = list[Population](), dict[int, Matrix]()

    def try_fold(at: int) -> None:
        is_new = np.isin(answers.people, folds[at])
        tried[at] = _try(answers.take(~is_new), answers.take(is_new & is_early), before)

    whole = [lambda: learnt.append(learn(answers.batches(before.basis), before))]
    run_all([whole, *([partial(try_fold, at)] for at in range(len(folds)))], progress)
    found = np.vstack([tried[at] for at in sorted(tried)])
    return learnt[0], Trial(sum(map(len, folds)), found[:, 0].astype(np.int64), found[:, 1:])


def _try(known: Answers, new: Answers, before: Population) -> Matrix:
    """A row for each new answer: its turn, and its losses."""
    flat = Belief.flat(before.basis.size)
    priors = learn(known.batches(before.basis), before).belief, flat
    share = MOST_POOLED / len(known.sizes)
    some = known.take(np.random.default_rng(0).random(len(known.sizes)) < share)
    pooled = belief_after(some, before.basis, flat)
    return np.vstack([_losses(batch, priors, pooled) for batch in new.batches(before.basis)])


def _losses(batch: Batch, priors: Sequence[Belief], pooled: Belief) -> Matrix:
    beliefs, states, rows = list(priors), list[State | None](None for _ in priors), []
    for turn in range(batch.gaps.shape[1]):
        for at, prior in enumerate(priors if turn else ()):
            if state := states[at]:
                state = State(state.weights, np.pad(state.doubt, [(0, 0), (0, 1), (0, 0), (0, 0)]))
            beliefs[at], states[at] = posterior(batch[:turn], prior, state, STEPS_A_TURN)
        others = (batch.padding[:, turn] == 0).sum(axis=1)
        losses = [_loss(batch, turn, belief) for belief in (*beliefs, pooled)]
        rows.append(
            np.column_stack([np.full(len(others), turn), *losses, np.log1p(others)])[others > 0]
        )
    return np.vstack(rows)


def _loss(batch: Batch, turn: int, belief: Belief) -> Vector:
    gaps, padding = batch.gaps[:, turn], batch.padding[:, turn, :, None]
    nodes = normals(gaps.shape[1], max(NODES, 4 * gaps.shape[1]))
    drawn = gaps @ belief.mean[..., None] + root_of(gaps @ belief.covariance @ gaps.mT) @ nodes
    with_chosen = np.pad(drawn + padding, [(0, 0), (1, 0), (0, 0)])
    return np.asarray(-np.log(np.maximum(softmax(with_chosen, axis=1)[:, 0].mean(axis=1), 1e-300)))
