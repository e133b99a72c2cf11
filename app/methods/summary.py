"""What the owner of labelled rows hands over in their place."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from app.methods.arrays import Matrix, Vector
from app.methods.moments import Labelled, Tally
from app.methods.scaling import CONSTANT
from app.methods.spaces import KernelName, Preparation, Space

FEWEST_SAMPLES, SAMPLES_A_DIRECTION, MOST_DIRECTIONS = 20, 4, 200
# An RBF map has two features for each frequency, and a table this many cells for each feature.
MOST_FREQUENCIES, CELLS_A_FEATURE = 256, 4
# Neighbouring columns that are this closely correlated are a spectrum, and keep their units.
FEWEST_NEIGHBOURS, SMOOTH = 20, 0.8


@dataclass(frozen=True)
class Summary:
    preparation: Preparation
    scale: Vector
    linear: Labelled
    """Of the prepared columns over `scale`."""
    frequencies: Matrix | None = None
    """For the prepared columns in their own units."""
    rbf: Labelled | None = None

    def space(self, kernel: KernelName) -> Space:
        if kernel == "linear":
            return Space(self.preparation, self.scale)
        return Space(self.preparation, np.ones_like(self.scale), self.frequencies)

    @property
    def kernels(self) -> dict[KernelName, Labelled]:
        return {"linear": self.linear, "rbf": self.rbf} if self.rbf else {"linear": self.linear}

    @property
    def directions(self) -> int:
        return sum(len(moments.factor) for moments in self.kernels.values())


def most_frequencies(samples: int, columns: int) -> int:
    """With more, the means of the features would be enough equations to solve for the rows."""
    return min(MOST_FREQUENCIES, samples * columns // (2 * CELLS_A_FEATURE))


def linear_summary(tally: Tally, preparation: Preparation, samples: int, distinct: int) -> Summary:
    """`tally` is of prepared rows. `distinct` counts those that differ."""
    scale = np.ones(len(tally.mean) - 1) if preparation != Preparation() else _scale(tally)
    return Summary(
        preparation, scale, tally.condensed(allowed_directions(samples), scale, distinct)
    )


def with_rbf(
    summary: Summary,
    tally: Tally,
    runs: Iterable[Matrix],
    frequencies: Matrix,
    samples: int,
    distinct: int,
) -> Summary:
    """The two kernels share the directions that are allowed. `runs` are the rows again."""
    allowed, summary = allowed_directions(samples), replace(summary, frequencies=frequencies)
    linear = tally.condensed(-(-allowed // 2), summary.scale, distinct)
    ones = np.ones(2 * frequencies.shape[1])
    space, waves = summary.space("rbf"), Tally(len(ones) + 1)
    for rows in runs:
        waves.add(np.c_[space.apply(rows[:, :-1]), rows[:, -1]])
    rbf = waves.condensed(allowed - len(linear.factor), ones, distinct)
    return replace(summary, linear=linear, rbf=rbf)


def draw_frequencies(summary: Summary, count: int) -> Matrix:
    """For the kernel exp(−d²/2σ²), where σ² is the mean of d² over pairs of rows."""
    normal = np.random.default_rng(0).standard_normal((len(summary.scale), count))
    return np.asarray(normal / summary.scale[:, None] / np.sqrt(2 * summary.linear.variance))


def allowed_directions(samples: int) -> int:
    return min(samples // SAMPLES_A_DIRECTION, MOST_DIRECTIONS)


def varies(tally: Tally) -> np.ndarray:
    return np.sqrt(tally.squares / tally.count) > CONSTANT * np.abs(tally.mean)


def _scale(tally: Tally) -> Vector:
    """Columns of a spectrum share their units. Others are standardised."""
    sizes, live = np.sqrt(tally.squares[:-1]), varies(tally)[:-1]
    both = live[:-1] & live[1:]
    correlations = tally.with_next[:-1][both] / sizes[:-1][both] / sizes[1:][both]
    if len(correlations) >= FEWEST_NEIGHBOURS and np.median(correlations) > SMOOTH:
        return np.ones(len(sizes))
    constant = np.where(tally.mean[:-1] == 0, 1, np.abs(tally.mean[:-1]))
    return np.where(live, sizes / np.sqrt(tally.count), constant)
