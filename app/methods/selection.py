"""Choosing among the ways to adapt: by labelled target rows, or else by the sources themselves."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve_triangular

from app.methods.arrays import Indices, Matrix, Vector
from app.methods.candidates import Candidate, Domains, Line
from app.methods.folds import splits
from app.methods.spaces import Approach

# To beat the default, another's squared error must be lower by the factor exp(this / samples).
HANDICAP = 12
# The same factor where sources stand in for the target, which they do only roughly.
SOURCE_HANDICAP = 1.5


@dataclass(frozen=True)
class Preference:
    default: Approach
    forced: bool

    def choose(
        self,
        among: Sequence[Candidate],
        errors: Vector,
        handicap: float,
        only: Approach | None = None,
    ) -> int:
        """The place of the winner, of one approach or of all that may win."""
        only = only or (self.default if self.forced else None)
        names = np.array([candidate.approach for candidate in among])
        scores = np.where(
            np.arange(len(names)) == np.argmax(names == (only or self.default)), 1, handicap
        )
        return int(np.where(names == only if only else True, scores * errors, np.inf).argmin())


@dataclass(frozen=True)
class Trial:
    """What the labelled rows say."""

    lines: list[Line]
    """Each candidate, fitted to all of them."""
    errors: Vector
    """Each candidate's mean squared error, with one group left out at a time."""
    handicap: float
    held_out: dict[Approach, Vector]
    """Each approach's predictions, from a choice of settings and a fit without the row's fold."""
    by_fold: Matrix
    """For each fold and row, the prediction of the winner on the other folds. A row that it was
    fitted to is predicted without its own group."""
    winner: Vector
    """Of those, each row's from its own fold."""


def try_on_labels(
    among: Sequence[Candidate],
    designs: Iterable[Matrix],
    y: Vector,
    folds: Indices,
    groups: Indices,
    preference: Preference,
) -> Trial:
    parts = [*splits(folds), (np.arange(len(y)), np.arange(0))]
    predictions, lines = np.empty((len(parts), len(among), len(y))), []
    for at, (candidate, design) in enumerate(zip(among, designs, strict=True)):
        for fold, (train, test) in enumerate(parts):
            theta, factor = candidate.solve(design[train], y[train])
            fitted = design @ theta + candidate.level
            root = solve_triangular(factor, design[train].T, "T").T * np.sqrt(candidate.emphasis)
            left_out = _left_out(root, (y - fitted)[train], groups[train])
            predictions[fold, at, train], predictions[fold, at, test] = (
                y[train] - left_out,
                fitted[test],
            )
        lines.append(candidate.line(theta))

    held_out = {candidate.approach: np.empty_like(y) for candidate in among}
    by_fold = []
    for each, (train, test) in zip(predictions, parts, strict=True):
        errors = np.mean((each - y)[:, train] ** 2, axis=1)
        handicap = float(np.exp(HANDICAP / len(np.unique(groups[train]))))
        by_fold.append(each[preference.choose(among, errors, handicap)])
        for approach, values in held_out.items():
            values[test] = each[preference.choose(among, errors, handicap, approach), test]
    found = np.array(by_fold[:-1])
    return Trial(lines, errors, handicap, held_out, found, found[folds, np.arange(len(y))])


def _left_out(root: Matrix, residuals: Vector, groups: Indices) -> Vector:
    """Each group's residuals in a fit without it: (I − H)⁻¹·r on its block of H = root·rootᵀ."""
    sizes, order = np.bincount(groups)[groups], np.argsort(groups, kind="stable")
    found = np.empty_like(residuals)
    for size in np.unique(sizes):
        at = order[sizes[order] == size].reshape(-1, size)
        block, r = root[at], residuals[at, None]
        if size <= root.shape[1]:
            r = np.linalg.solve(np.eye(size) - block @ block.mT, r)
        else:
            r += block @ np.linalg.solve(np.eye(root.shape[1]) - block.mT @ block, block.mT @ r)
        found[at] = r[..., 0]
    return found


def error_on(domains: Domains, at: int, line: Line) -> float:
    """The mean squared error over a source's rows, as far as its moments tell."""
    source, w = domains.sources[at], line.weights
    bias = source.mean @ w + line.offsets[0] - source.target_mean
    explained = 2 * source.response @ source.factor @ w - w @ domains.covariances[at] @ w
    return float(max(source.target_variance - explained, 0) + bias**2)


def leave_one_domain_out(
    domains: Domains, among: Sequence[Candidate], make: Callable[[Domains], Iterable[Candidate]]
) -> Vector:
    """Each source in turn plays the target: with its spectra if the job has any, or unseen."""
    errors = np.zeros(len(among))
    for at, left in enumerate(domains.sources):
        others = domains.sources[:at] + domains.sources[at + 1 :]
        theirs = list(
            make(replace(domains, sources=others, targets=[left][: len(domains.targets)]))
        )
        for place, candidate in enumerate(among):
            errors[place] += error_on(domains, at, _counterpart(candidate, theirs).line())
    return errors / len(domains.sources)


def _counterpart(candidate: Candidate, among: Sequence[Candidate]) -> Candidate:
    """Fewer domains may have fewer components."""
    ours = candidate.approach, candidate.settings.get("mu")
    return min(
        (other for other in among if (other.approach, other.settings.get("mu")) == ours),
        key=lambda other: abs(other.axes.shape[1] - candidate.axes.shape[1]),
    )


def misfit(domains: Domains, among: Sequence[Candidate]) -> Vector:
    """The error on the sources that each was fitted to. TCA raises it if their samples differ."""
    lines, places = [candidate.line() for candidate in among], range(len(domains.sources))
    return np.array([np.mean([error_on(domains, at, line) for at in places]) for line in lines])
