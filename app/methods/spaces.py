"""From spectra to the features in which a calibration is linear, and the way back."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from app.methods.arrays import Matrix, Vector

KernelName = Literal["linear", "rbf"]
Approach = Literal["target_only", "pooled", "centring", "alignment", "tca", "tca_rbf"]
ChosenBy = Literal["forced", "labels", "other_sources", "default"]
"""What the choice of an approach rests on."""

POLYNOMIAL = 2


def normalised(rows: Matrix) -> Matrix:
    """The standard normal variate: each row with mean 0 and variance 1."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    with np.errstate(all="ignore"):  # Callers refuse a flat row, and name it.
        return np.asarray(centred / np.sqrt(np.mean(centred**2, axis=1, keepdims=True)))


class Preparation(BaseModel, frozen=True, extra="forbid"):
    """What is done to each spectrum by itself: SNV, and then a Savitzky-Golay filter."""

    snv: bool = False
    window: int | None = Field(None, gt=POLYNOMIAL)
    derivative: int = Field(0, ge=0, le=POLYNOMIAL)

    def __str__(self) -> str:
        filtered = f"derivative {self.derivative}" if self.derivative else "smoothing"
        steps = ["SNV"] * self.snv + [f"{filtered} over {self.window} points"] * bool(self.window)
        return " and ".join(steps) or "no preparation"

    def apply(self, rows: Matrix) -> Matrix:
        return self._filtered(normalised(rows) if self.snv else rows)

    def _filtered(self, rows: Matrix) -> Matrix:
        if not self.window:
            return rows
        from scipy.signal import savgol_filter  # Slow to import.

        return np.asarray(savgol_filter(rows, self.window, POLYNOMIAL, self.derivative, axis=1))

    def folded(self, weights: Matrix) -> Matrix:
        """The weights that give the same from unfiltered spectra."""
        return self._filtered(np.eye(len(weights))) @ weights if self.window else weights


def waves(angles: Matrix) -> Matrix:
    """Random Fourier features. Their inner products tend to the RBF kernel."""
    return np.asarray(np.c_[np.sin(angles), np.cos(angles)] / np.sqrt(angles.shape[1]))


@dataclass(frozen=True)
class Readout:
    """An affine map of a space's features, computed from the spectra as they were measured."""

    snv: bool
    weights: Matrix
    bias: Vector
    frequencies: Matrix | None = None

    def apply(self, rows: Matrix) -> Matrix:
        x = normalised(rows) if self.snv else rows
        x = x if self.frequencies is None else waves(x @ self.frequencies)
        return x @ self.weights + self.bias


@dataclass(frozen=True)
class Space:
    preparation: Preparation
    scale: Vector
    """What each prepared column is divided by."""
    frequencies: Matrix | None = None

    def apply(self, rows: Matrix) -> Matrix:
        x = self.preparation.apply(rows) / self.scale
        return x if self.frequencies is None else waves(x @ self.frequencies)

    def readout(self, weights: Matrix, bias: Vector) -> Readout:
        first = weights if self.frequencies is None else self.frequencies
        first, snv = self.preparation.folded(first / self.scale[:, None]), self.preparation.snv
        if self.frequencies is None:
            return Readout(snv, first, bias)
        return Readout(snv, weights, bias, first)
