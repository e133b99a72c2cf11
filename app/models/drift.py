"""Noticing that a remote source no longer answers as it did when a model was fitted on it."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from app.errors import Conflict, Problem
from app.methods.arrays import Matrix, Vector
from app.models.protocol import Model

PROBE_ROWS = 16
# Of the answers' spread and of their size. In float32 a sum depends on its batch.
OF_SPREAD, OF_SIZE = 1e-4, 1e-5
# Of the difference between two calls, for a source whose answers are random.
OF_SCATTER = 6
# A verdict is not relied on after this many periods without a check.
STALE_PERIODS = 3


@dataclass(frozen=True)
class Probe:
    """A few labelled rows in a source's columns, and its answers to them at the fit."""

    rows: Matrix
    answers: Vector
    tolerance: Vector

    @classmethod
    async def take(cls, source: Model, rows: Matrix, answers: Vector) -> Self:
        some = np.unique(np.linspace(0, len(rows) - 1, PROBE_ROWS).astype(int))
        scatter = np.sqrt(np.mean((await source.predict(rows[some]) - answers[some]) ** 2))
        tolerance = OF_SPREAD * answers.std() + OF_SIZE * np.abs(answers[some])
        return cls(rows[some], answers[some], tolerance + OF_SCATTER * scatter)


class Watch:
    """Over the remote sources of one transferred model."""

    def __init__(
        self, model: str, sources: Sequence[tuple[str, Model, Probe]], fitted: float, period: float
    ) -> None:
        self._model, self._sources = model, sources
        self._checked, self._stale = fitted, STALE_PERIODS * period
        self.stopped: str | None = None
        """Why the model does not answer. It does again if the source's answers come back."""

    async def check(self) -> None:
        try:
            changes = [change for source in self._sources if (change := await _change(*source))]
        except Problem:
            self._checked = -math.inf  # A source that was away may come back as another.
            raise
        self._checked, self.stopped = time.time(), None
        if changes:
            self.stopped = (
                f"{self._model} has stopped, since {'; and '.join(changes)}. Have the source put "
                f"back, or fit again on the new one with POST /models/{self._model}/refit."
            )

    async def require_unchanged(self) -> None:
        if time.time() - self._checked > self._stale:
            await self.check()
        if self.stopped:
            raise Conflict("source_changed", self.stopped)


async def _change(name: str, source: Model, probe: Probe) -> str | None:
    differences = np.abs(await source.predict(probe.rows) - probe.answers)
    if not (count := np.count_nonzero(differences > probe.tolerance)):
        return None
    return (
        f"the remote source {name} answers {count} of {len(differences)} labelled rows otherwise "
        f"than at the fit, by up to {differences.max():.3g}"
    )
