"""Calibration transfer from summaries: every candidate is fitted, and one is chosen."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from app.methods.arrays import Indices, Matrix, Vector
from app.methods.candidates import Candidate, Domains, Line, candidates, pooled
from app.methods.moments import Labelled, moments_of
from app.methods.selection import (
    SOURCE_HANDICAP,
    Preference,
    Trial,
    leave_one_domain_out,
    misfit,
    try_on_labels,
)
from app.methods.spaces import Approach, ChosenBy, KernelName, Readout, Space
from app.methods.summary import Summary
from app.methods.tca import pooled_axes, pooled_mean

TARGET_DIRECTIONS, MOST_AXES = 200, 500


@dataclass(frozen=True)
class Spectra:
    """The target's rows. Those with labels come first."""

    rows: Matrix
    domain: Indices
    """Numbered from 0, with no number left out."""


@dataclass(frozen=True)
class Labels:
    y: Vector
    folds: Indices
    groups: Indices


class Coordinates:
    """One kernel's features, along the axes in which any domain varies."""

    def __init__(
        self, kernel: KernelName, space: Space, sources: list[Labelled], spectra: Spectra
    ) -> None:
        features = space.apply(spectra.rows) if len(spectra.rows) else None
        targets = [
            moments_of(features[spectra.domain == domain], TARGET_DIRECTIONS)
            for domain in np.unique(spectra.domain)
            if features is not None
        ]
        self._space, self._axes = space, pooled_axes([*sources, *targets])[1][:, :MOST_AXES]
        self.z = np.empty((0, self._axes.shape[1])) if features is None else features @ self._axes
        self.domains = Domains(
            kernel,
            [source.along(self._axes) for source in sources],
            [target.along(self._axes) for target in targets],
        )

    def readout(self, weights: Matrix, bias: Vector) -> Readout:
        return self._space.readout(self._axes @ weights, bias)


@dataclass(frozen=True)
class Fitted:
    candidate: Candidate
    coordinates: Coordinates
    line: Line
    source_error: float | None
    """The RMSE on a source that was left out."""

    def predict(self, spectra: Spectra) -> Vector:
        return self.line.predict(self.coordinates.z, spectra.domain)

    def components(self) -> Readout:
        """For a TCA candidate."""
        weights, coordinates = self.candidate.components, self.coordinates
        assert weights is not None
        return coordinates.readout(weights, -pooled_mean(coordinates.domains.every) @ weights)


@dataclass(frozen=True)
class Adaptation:
    each: dict[Approach, Fitted]
    """With its best settings."""
    chosen: Fitted
    basis: ChosenBy
    untouched: Vector
    """What the sources, pooled, predict for the target's rows."""
    trial: Trial | None

    @property
    def tca(self) -> Fitted:
        return self.chosen if self.chosen.candidate.approach == "tca_rbf" else self.each["tca"]


def calibration(summary: Summary) -> Readout:
    """A summary's own ridge regression."""
    nothing = Spectra(np.empty((0, len(summary.scale))), np.empty(0, int))
    coordinates = Coordinates("linear", summary.space("linear"), [summary.linear], nothing)
    line = pooled(coordinates.domains).line()
    return coordinates.readout(line.weights[:, None], line.offsets)


def adapt(
    summaries: Sequence[Summary],
    spectra: Spectra,
    labels: Labels | None = None,
    *,
    forced: Approach | None = None,
    components: int | None = None,
    rescale: bool = True,
) -> Adaptation:
    """The summaries share their columns, their preparation and any RBF map."""

    def make(domains: Domains) -> list[Candidate]:
        labelled = labels is not None
        return list(candidates(domains, labelled=labelled, rescale=rescale, components=components))

    spaces = {one.domains.kernel: one for one in _coordinates(summaries, spectra)}
    made = {kernel: make(one.domains) for kernel, one in spaces.items()}
    among, has_rows = list(chain(*made.values())), bool(len(spectra.rows))
    preference = Preference(forced or ("alignment" if has_rows else "tca"), bool(forced))
    trial, left_out = None, None
    basis: ChosenBy = "default"
    if labels:
        count = len(labels.y)
        designs = (c.design(spaces[c.kernel].z[:count], spectra.domain[:count]) for c in among)
        trial = try_on_labels(among, designs, labels.y, labels.folds, labels.groups, preference)
        lines, errors, doubt, basis = trial.lines, trial.errors, trial.handicap, "labels"
    else:
        lines, errors, doubt = [one.line() for one in among], np.ones(len(among)), SOURCE_HANDICAP
        # One source alone cannot show TCA at work, unless another's spectra are beside it.
        if len(summaries) + has_rows > 2:
            each = (leave_one_domain_out(spaces[k].domains, made[k], make) for k in spaces)
            errors = left_out = np.concatenate(list(each))
            basis = "other_sources"
        elif not has_rows:
            errors = np.concatenate([misfit(spaces[k].domains, made[k]) for k in spaces])

    def best(only: Approach | None) -> Fitted:
        at = preference.choose(among, errors, doubt, only)
        error = None if left_out is None else float(np.sqrt(left_out[at]))
        return Fitted(among[at], spaces[among[at].kernel], lines[at], error)

    linear, chosen = spaces["linear"], best(None)
    return Adaptation(
        each={one.approach: best(one.approach) for one in among}
        | {chosen.candidate.approach: chosen},
        chosen=chosen,
        basis="forced" if forced else basis,
        untouched=pooled(linear.domains).line().predict(linear.z, spectra.domain),
        trial=trial,
    )


def _coordinates(summaries: Sequence[Summary], spectra: Spectra) -> Iterable[Coordinates]:
    first, scales = summaries[0], [one.scale for one in summaries]
    # Ones stand for a spectrum. If any summary is standardised, all are.
    scale = np.sqrt(np.mean(np.square([s for s in scales if (s != 1).any()] or scales), axis=0))
    sources = [one.linear.stretched(one.scale / scale) for one in summaries]
    yield Coordinates("linear", Space(first.preparation, scale), sources, spectra)
    if len(waves := [one.rbf for one in summaries if one.rbf]) == len(summaries):
        yield Coordinates("rbf", first.space("rbf"), waves, spectra)
