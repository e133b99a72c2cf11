"""The ways to adapt a calibration. Each is a ridge regression that target labels can join."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve

from app.methods.arrays import Indices, Matrix, Vector
from app.methods.moments import NEGLIGIBLE, Labelled, Moments, principal
from app.methods.spaces import Approach, KernelName
from app.methods.tca import natural_mu, pooled_mean, transfer_components

# The share of the target's excess covariance that is added to the penalty.
ALIGNMENT = 0.02
# A labelled target row counts as this many of a source's, except in plain pooling.
EMPHASIS = 3
# The first of each is the default. μ is a multiple of `natural_mu`.
COMPONENTS, MUS = (20, 5, 10, 40), (1e-18, 1e-6)
# As multiples of the target's variance.
OWN_PENALTIES = 1e-4, 1e-6, 1e-2, 1.0
# In rows: what is known beforehand of the targets' common offset, and of each one's own.
FREE, NEARLY_FREE = 1e-6, 1e-3
# Keeps the equations sound where the target's rows are vastly larger than the sources'.
JITTER = 1e-10


@dataclass(frozen=True)
class Domains:
    """All in the same coordinates."""

    kernel: KernelName
    sources: list[Labelled]
    targets: Sequence[Moments]

    @property
    def every(self) -> list[Moments]:
        return [*self.sources, *self.targets]

    @property
    def count(self) -> int:
        return sum(source.count for source in self.sources)

    @property
    def level(self) -> float:
        return sum(source.count * source.target_mean for source in self.sources) / self.count

    @cached_property
    def covariances(self) -> list[Matrix]:
        """The sources'. Where one is silent, it varies as the others do, as far as `rest` allows.

        Taken as zero, those directions would seem free to fit anything with.
        """
        factors = np.vstack([one.factor for one in self.every])
        usual, found = factors.T @ factors / len(self.every), []
        for source in self.sources:
            kept = principal(source.factor)[1]
            outside = np.eye(len(source.mean)) - kept.T @ kept
            filling = outside @ usual @ outside
            share = source.rest / max(np.trace(filling), source.rest) if source.rest else 0
            found.append(source.factor.T @ source.factor + share * filling)
        return found

    @cached_property
    def within(self) -> tuple[Matrix, Vector]:
        """The sources' scatter, and that with the target, each about its own means."""
        pairs = zip(self.sources, self.covariances, strict=True)
        scatter = np.sum([one.count * covariance for one, covariance in pairs], axis=0)
        cross = np.sum([one.count * one.response @ one.factor for one in self.sources], axis=0)
        return scatter, cross

    @cached_property
    def total(self) -> tuple[Matrix, Vector]:
        """The same about their common means."""
        counts = np.array([source.count for source in self.sources])
        means = np.array([source.mean for source in self.sources]) - pooled_mean(self.sources)
        levels = np.array([source.target_mean for source in self.sources]) - self.level
        scatter, cross = self.within
        return scatter + (means.T * counts) @ means, cross + (counts * levels) @ means

    @property
    def penalty(self) -> float:
        return float(np.exp(np.mean(np.log([source.penalty for source in self.sources]))))


@dataclass(frozen=True)
class Line:
    """Predicts z·weights + offset, with an offset for each target domain."""

    weights: Vector
    offsets: Vector

    def predict(self, z: Matrix, domain: Indices) -> Vector:
        return z @ self.weights + self.offsets[domain]


@dataclass(frozen=True)
class Candidate:
    """The normal equations gram·θ = moment, before any target labels.

    θ holds weights along `axes`, and then offsets from `level`.
    """

    approach: Approach
    kernel: KernelName
    axes: Matrix
    centres: Matrix
    """What is taken from the rows of each target domain."""
    marks: Matrix
    """Which offsets each target domain has."""
    level: float
    gram: Matrix
    moment: Vector
    emphasis: float = EMPHASIS
    settings: dict[str, float | bool] = field(default_factory=dict)
    components: Matrix | None = None
    """TCA's, which `axes` span."""

    @property
    def centres_each(self) -> bool:
        return len(self.marks.T) > 1

    def design(self, z: Matrix, domain: Indices) -> Matrix:
        return np.hstack([(z - self.centres[domain]) @ self.axes, self.marks[domain]])

    def solve(self, design: Matrix, y: Vector) -> tuple[Vector, Matrix]:
        """θ, and the upper Cholesky factor of its equations."""
        seen = self.emphasis * design.T @ design
        factor = cho_factor(self.gram + seen + np.diag(JITTER * seen.diagonal()))
        return cho_solve(factor, self.moment + self.emphasis * (y - self.level) @ design), factor[0]

    def line(self, theta: Vector | None = None) -> Line:
        """By default, without labels."""
        if theta is None:
            theta, _ = self.solve(np.empty((0, len(self.gram))), np.empty(0))
        along, offsets = np.split(theta, [self.axes.shape[1]])
        weights = self.axes @ along
        return Line(weights, self.level + self.marks @ offsets - self.centres @ weights)


def candidates(
    domains: Domains, *, labelled: bool, rescale: bool, components: int | None
) -> Iterator[Candidate]:
    """Each approach's default settings come first."""
    if domains.kernel == "linear":
        if labelled:
            yield from _target_only(domains)
        yield pooled(domains)
        for approach in ("centring", "alignment") if domains.targets else ():
            yield (centred := _centred(domains, approach))
            if labelled and rescale:
                yield _rescaled(centred, domains)
    yield from _tca(domains, components)


def _ridge(scatter: Matrix, penalty: float) -> Matrix:
    floor = NEGLIGIBLE * np.trace(scatter)
    return np.asarray(scatter + max(penalty, floor) * np.eye(len(scatter)))


def _shared(domains: Domains, approach: Approach, axes: Matrix) -> Candidate:
    """One line for all domains."""
    (scatter, cross), count = domains.total, len(domains.targets) or 1
    return Candidate(
        approach,
        domains.kernel,
        axes,
        centres=np.tile(pooled_mean(domains.sources), (count, 1)),
        marks=np.ones((count, 1)),
        level=domains.level,
        gram=block_diag(_ridge(axes.T @ scatter @ axes, domains.penalty), domains.count),
        moment=np.r_[cross @ axes, 0],
    )


def _apart(
    domains: Domains, approach: Approach, axes: Matrix, gram: Matrix, moment: Vector
) -> Candidate:
    """Each target domain about its own mean, with an offset that its labels are free to set."""
    count = len(domains.targets)
    return Candidate(
        approach,
        domains.kernel,
        axes,
        centres=np.array([target.mean for target in domains.targets]),
        marks=np.c_[np.ones(count), np.eye(count)],
        level=domains.level,
        gram=block_diag(gram, FREE, NEARLY_FREE * np.eye(count)),
        moment=np.r_[moment, np.zeros(1 + count)],
    )


def pooled(domains: Domains) -> Candidate:
    return replace(_shared(domains, "pooled", np.eye(len(domains.total[1]))), emphasis=1)


def _target_only(domains: Domains) -> Iterator[Candidate]:
    axes = np.eye(len(domains.total[1]))
    variance = np.mean([target.variance for target in domains.targets]) or 1.0
    for penalty in OWN_PENALTIES:
        alone = _apart(domains, "target_only", axes, penalty * variance * axes, 0 * axes[0])
        yield replace(alone, emphasis=1, settings={"penalty": penalty})


def _centred(domains: Domains, approach: Approach) -> Candidate:
    """Alignment also penalises the directions in which a target varies more than the sources."""
    axes = principal(np.vstack([source.factor for source in domains.sources]))[1].T
    scatter, cross = axes.T @ domains.within[0] @ axes, domains.within[1] @ axes
    gram = scatter.copy()
    for target in domains.targets if approach == "alignment" else ():
        factor = target.factor @ axes
        values, vectors = np.linalg.eigh(domains.count * factor.T @ factor - scatter)
        gram += ALIGNMENT / len(domains.targets) * (vectors * np.maximum(values, 0)) @ vectors.T
    return _apart(domains, approach, axes, _ridge(gram, domains.penalty), cross)


def _rescaled(candidate: Candidate, domains: Domains) -> Candidate:
    """Slope and bias correction, for a target in other units or with another sensitivity."""
    weights = candidate.line().weights
    prior = FREE * float(weights @ domains.within[0] @ weights) / domains.count or 1.0
    fitted = _apart(domains, candidate.approach, weights[:, None], np.c_[prior], np.r_[prior])
    return replace(fitted, settings={"slope_and_bias": True})


def _tca(domains: Domains, components: int | None) -> Iterator[Candidate]:
    approach: Approach = "tca" if domains.kernel == "linear" else "tca_rbf"
    for mu in MUS:
        found = transfer_components(domains.every, mu * natural_mu(domains.every))
        # With every component, the gaps between the domains would be back.
        most = max(1, found.shape[1] - len(domains.every) + 1)
        counts = [min(components, found.shape[1])] if components else np.minimum(COMPONENTS, most)
        for count in dict.fromkeys(map(int, counts)):
            shared = _shared(domains, approach, np.linalg.qr(found[:, :count])[0])
            settings = {"components": count, "mu": mu}
            yield replace(shared, settings=settings, components=found[:, :count])
