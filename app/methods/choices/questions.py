"""What to ask next, and how sure the best alternative already is."""

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from app.methods.arrays import Matrix
from app.methods.choices.belief import DRAWS, Belief

# Every pair of 1,000 items. Of more, the most uncertain are paired with all.
PAIRS = 1_000_000
ROWS_AT_ONCE = 64
# The entropy of a choice with the difference u is close to log 2 · exp(−u² / 2c).
WIDTH = 4 * float(np.log(2))
NEAR = float(np.log(60 / 40))
"""The difference in utility at which the better of two is chosen 60% of the time."""


class Certainty(NamedTuple):
    best: float
    """The chance that no rival is better."""
    near: float
    """The chance that none is better by `NEAR`."""


def most_informative(
    belief: Belief, terms: Matrix, size: int, asked: Iterable[Sequence[int]] = ()
) -> list[int]:
    """The rows whose comparison has the most mutual information with the weights.

    Two that have met in a question of `asked` come last, since people repeat themselves.
    """
    terms = terms - terms.mean(axis=0)
    chosen = _pair(belief, terms, asked)
    if size > 2:
        drawn = belief.draws(terms)[:, :: DRAWS // 256].astype(np.float32)
        drawn = np.clip(drawn - drawn[chosen].max(axis=0), -40, 40)
        weights = np.exp(drawn)
        while len(chosen) < size:
            chosen.append(_addition(drawn, weights, chosen))
    return chosen


def _pair(belief: Belief, terms: Matrix, asked: Iterable[Sequence[int]]) -> list[int]:
    """For a difference of mean m and variance v, I ∝ exp(−m² / 2(c + v)) · (1 − √(c / (c + v)))."""
    means, roots = (
        (terms @ belief.mean).astype(np.float32),
        (terms @ belief.root).astype(np.float32),
    )
    variances = (roots**2).sum(axis=1)
    firsts = np.argsort(-variances, kind="stable")[: max(PAIRS // len(terms), ROWS_AT_ONCE)]
    met = np.array([pair for rows in asked for pair in permutations(rows, 2)], int).reshape(-1, 2)
    best, pair = -np.inf, []
    for start in range(0, len(firsts), ROWS_AT_ONCE):
        some = firsts[start : start + ROWS_AT_ONCE]
        v = np.maximum(variances[some, None] + variances - 2 * roots[some] @ roots.T, 0)
        share = WIDTH / (WIDTH + v)
        exponent = np.minimum((means[some, None] - means) ** 2 * share / (2 * WIDTH), 50)
        gain = np.exp(-exponent) * (1 - np.sqrt(share))
        places, pairs = np.nonzero(some[:, None] == met[:, 0])
        gain[places, met[pairs, 1]] -= 1
        gain[np.arange(len(some)), some] = -np.inf
        first, second = divmod(int(gain.argmax()), len(terms))
        if gain[first, second] > best:
            best, pair = gain[first, second], [int(some[first]), second]
    return pair


def _addition(drawn: Matrix, weights: Matrix, chosen: list[int]) -> int:
    """I = H(mean p) − mean H(p), with each row in turn beside those chosen."""
    shares = 1 / (weights[chosen].sum(axis=0) + weights)
    expected = ((weights[chosen] * drawn[chosen]).sum(axis=0) + weights * drawn) * shares
    means = np.c_[shares @ weights[chosen].T, (shares * weights).sum(axis=1)] / drawn.shape[1]
    gain = (np.log(shares) + expected).mean(axis=1) - (means * np.log(means + 1e-30)).sum(axis=1)
    gain[chosen] = -np.inf
    return int(gain.argmax())


def certainty(belief: Belief, best: Matrix, rivals: Matrix) -> Certainty:
    """`best` is one row of terms. A rival that equals it does not count against it."""
    lead = np.zeros(DRAWS)
    for start in range(0, len(rivals), ROWS_AT_ONCE):
        lead = np.maximum(
            lead, belief.draws(rivals[start : start + ROWS_AT_ONCE] - best).max(axis=0)
        )
    return Certainty(float(np.mean(lead <= 1e-9)), float(np.mean(lead <= NEAR)))
