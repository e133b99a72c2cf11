"""Keeps one wild input, a feature or a source that explodes, from making a wild prediction."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.methods.arrays import LARGEST, Matrix, Vector
from app.methods.ridge import Ridge
from app.methods.scaling import Standardiser, spread_of

# A column is spiky if one row holds this share of its variance, or lies this many deviations out.
SPIKE, SPIKE_DEVIATIONS = 0.36, (2.5, 6)
# A table is spiky if this share of its columns are. Far values are then routine, not chosen.
SPIKY_TABLE = 0.1
# How far past its range an input is followed: where there is cause for doubt, and elsewhere.
NEAR, FAR = 0.25, 3.0
# A training value this many median deviations out is suspect.
SUSPECT = 12
# A trusted source is believed this many times its size away.
TRUSTED = 1000


@dataclass(frozen=True)
class Guard:
    """Lengths are in spans of the labelled rows. `slopes` estimate the sources from features."""

    x_range: Matrix
    """The least and the greatest, like `source_range`."""
    x_reach: Vector
    """How far past its range a feature is followed."""
    source_range: Matrix
    exploded: NDArray[np.bool_]
    """Whether each source gave an implausible value on some labelled row."""
    spiky: NDArray[np.bool_]
    """Whether the table is spiky, as an array of one value."""
    slopes: Matrix
    intercepts: Vector

    @classmethod
    def fit(cls, x: Matrix, y: Vector, sources: Matrix) -> Self:
        scaler = Standardiser.fit(x)
        z = scaler.apply(x)
        studies = [_study(z, y, source) for source in sources.T]
        ranges, exploded, slopes, intercepts = zip(*studies, strict=True)
        per_unit = np.array(slopes) / scaler.spread
        peaks = np.abs(z).max(axis=0)
        spiky = peaks > np.clip(np.sqrt(SPIKE * len(z)), *SPIKE_DEVIATIONS)
        routine = np.array(np.count_nonzero(spiky) > max(1, SPIKY_TABLE * np.count_nonzero(peaks)))
        return cls(
            x_range=np.array([x.min(axis=0), x.max(axis=0)]),
            # A column with long tails will have longer ones, where a straight line seldom holds.
            x_reach=np.where(peaks > SPIKE_DEVIATIONS[0] if routine else spiky, NEAR, FAR),
            spiky=routine,
            source_range=np.transpose(ranges),
            exploded=np.array(exploded),
            slopes=per_unit.T,
            intercepts=np.array(intercepts) - per_unit @ scaler.centre,
        )

    def trusting(self, source: Matrix) -> Self:
        """For one source that is a line or is bounded, and so cannot explode."""
        span = np.ptp(source) + np.abs(source).max()
        wide = np.array([[source.min() - TRUSTED * span], [source.max() + TRUSTED * span]])
        return replace(self, source_range=wide, exploded=np.array([False]))

    @cached_property
    def _free(self) -> Matrix:
        """The least and greatest features and then sources that are sure to be left as they are."""
        (low, high), (least, most) = self.x_range, self.source_range
        reach = np.r_[
            self.x_reach * (high - low), np.where(self.exploded, NEAR, FAR) * (most - least)
        ]
        return np.array([np.r_[low, least] - reach, np.r_[high, most] + reach])

    def apply(self, x: Matrix, sources: Matrix) -> tuple[Matrix, Matrix]:
        """The inputs that the members get."""
        both = np.concatenate((x, sources), axis=1)
        if np.count_nonzero((both >= self._free[0]) & (both <= self._free[1])) == both.size:
            return x, sources
        return self._held(x, sources)

    @np.errstate(all="ignore")
    def _held(self, x: Matrix, sources: Matrix) -> tuple[Matrix, Matrix]:
        low, high = self.x_range
        reach = self.x_reach * (high - low)
        held = x.clip(low - reach, high + reach)
        beyond = np.fmax.reduce(np.maximum(low - held, held - high) / (high - low), 1, initial=0)

        least, most = self.source_range
        estimate = held @ self.slopes + self.intercepts
        within = sources.clip(np.minimum(least, estimate), np.maximum(most, estimate))
        excess, span = sources - within, most - least
        # On an ordinary row, a sound source may grow as a smooth function could.
        clipped = (held != x).any(axis=1, keepdims=True)
        wary = clipped & self.spiky | self.exploded
        allowed = span * np.where(wary, NEAR, FAR * (1 + beyond[:, None]) ** 2)
        believed = np.abs(excess) <= np.maximum(allowed, span)
        # Where the user has gone far on purpose, the source levels off, as the features do.
        believed |= clipped & ~wary & np.isfinite(sources)
        tamed = np.where(np.abs(excess) > allowed, within + np.sign(excess) * allowed, sources)
        return held, np.where(believed, tamed, estimate)


def _study(z: Matrix, y: Vector, source: Vector) -> tuple[Vector, bool, Vector, float]:
    """A source's sound range, whether it ever left that, and its estimate from the features."""
    usable = np.abs(source) <= LARGEST
    source = np.where(usable, source, np.median(source[usable]))
    deviation = np.abs(source - np.median(source))
    typical = np.median(deviation[deviation > 0]) if deviation.any() else 0
    sound = usable & (deviation <= SUSPECT * typical)

    def estimate(rows: NDArray[np.bool_]) -> tuple[Vector, float]:
        fitted = next(Ridge().fit(z[rows], source[None, rows], seed=0))
        return fitted.weights[0][:, 0], float(fitted.biases[0][0])

    slopes, intercept = estimate(sound)
    if (sound != usable).any():
        # Large values are real if the target follows them.
        mended = np.where(sound, source, z @ slopes + intercept)
        if _explained(source, y) > _explained(mended, y) + 1 / len(y):
            sound, (slopes, intercept) = usable, estimate(usable)
    return np.array([source[sound].min(), source[sound].max()]), not sound.all(), slopes, intercept


def _explained(source: Vector, y: Vector) -> float:
    return float(np.corrcoef(source, y)[0, 1] ** 2) if spread_of(source) and spread_of(y) else 0.0
