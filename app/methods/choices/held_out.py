"""Learning a population, and trying it on people whom it has not seen.

Each of their answers is predicted from their earlier ones, as it would be in use.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from app.methods.arrays import Indices, Matrix, Vector
from app.methods.choices.answers import Answers, Block, node_count
from app.methods.choices.belief import Belief, normals, root_of, softmax
from app.methods.choices.population import Population, learn
from app.methods.choices.posterior import Effort, State, belief_after, posterior
from app.methods.tasks import Progress, run_all

FOLDS, TURNS, EACH_TURN = 5, 20, Effort(3, 0.1)
ONE_MORE = (0, 0), (0, 1), (0, 0), (0, 0)
# Further folds, or people in a fold, would add more time than precision.
ENOUGH_ANSWERS, MOST_PEOPLE = 1500, 500
POOLED_CELLS = 2_000_000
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
    share = POOLED_CELLS / sum(size * node_count(size) for size in known.sizes.tolist())
    some = known.take(np.random.default_rng(0).random(len(known.sizes)) < share)
    pooled = belief_after(some, before.basis, flat)
    batches = new.batches(before.basis, is_parted=False)
    return np.vstack([_losses(block, priors, pooled) for (block,) in batches])


def _losses(block: Block, priors: Sequence[Belief], pooled: Belief) -> Matrix:
    beliefs, states, rows = list(priors), list[State | None](None for _ in priors), []
    for turn in range(block.gaps.shape[1]):
        for at, prior in enumerate(priors if turn else ()):
            if state := states[at]:
                state = State(state.weights, [np.pad(state.doubts[0], ONE_MORE)])
            beliefs[at], states[at] = posterior([block[:turn]], prior, state, EACH_TURN)
        others = (block.padding[:, turn] == 0).sum(axis=1)
        losses = [_loss(block, turn, belief) for belief in (*beliefs, pooled)]
        rows.append(
            np.column_stack([np.full(len(others), turn), *losses, np.log1p(others)])[others > 0]
        )
    return np.vstack(rows)


def _loss(block: Block, turn: int, belief: Belief) -> Vector:
    gaps, padding = block.gaps[:, turn], block.padding[:, turn, :, None]
    nodes = normals(gaps.shape[1], 4 * node_count(gaps.shape[1]))
    drawn = gaps @ belief.mean[..., None] + root_of(gaps @ belief.covariance @ gaps.mT) @ nodes
    with_chosen = np.pad(drawn + padding, [(0, 0), (1, 0), (0, 0)])
    return np.asarray(-np.log(np.maximum(softmax(with_chosen, axis=1)[:, 0].mean(axis=1), 1e-300)))
