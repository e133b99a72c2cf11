"""Settings within a range for each feature: where to look, and the best."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Matrix, Vector

SAMPLED, NEIGHBOURS, STARTS, CLIMBS = 700, 300, 3, 30


@dataclass(frozen=True)
class Ranges:
    low: Vector
    high: Vector
    step: Vector
    """Settings are `low` and whole steps."""

    def snap(self, rows: Matrix) -> Matrix:
        most = np.floor((self.high - self.low) / self.step + 1e-9)
        steps = np.clip(np.round((rows - self.low) / self.step), 0, most)
        return np.asarray(np.minimum(self.low + steps * self.step, self.high))

    def neat(self, setting: Vector) -> list[float]:
        """Without the rounding errors of its steps."""
        places = 9 - np.floor(np.log10(self.step)).astype(int)
        pairs = zip(setting.tolist(), places.tolist(), strict=True)
        return [float(f"{round(value, digits):.15g}") + 0.0 for value, digits in pairs]

    def sample(self) -> Matrix:
        """Distinct settings from all over, and more at the ends, which tell the most."""
        shares = np.random.default_rng(0).uniform(-0.1, 1.1, (SAMPLED, len(self.low)))
        return np.unique(self.snap(self.low + shares * (self.high - self.low)), axis=0)

    def around(self, setting: Vector) -> Matrix:
        """Settings that differ from it in some features, by little or much."""
        rng, shape = np.random.default_rng(0), (NEIGHBOURS, len(setting))
        is_moved = rng.random(shape) < rng.random((NEIGHBOURS, 1))
        moves = rng.normal(size=shape) * 2 ** rng.uniform(-4, 1, (NEIGHBOURS, 1))
        return self.snap(setting + is_moved * moves * (self.high - self.low))

    def best(self, utility: Callable[[Matrix], Vector], sample: Matrix) -> Vector:
        starts = sample[np.argsort(-utility(sample), kind="stable")[:STARTS]]
        peaks = np.array([self._climb(utility, start) for start in starts])
        return np.asarray(peaks[utility(peaks).argmax()])

    def _climb(self, utility: Callable[[Matrix], Vector], at: Vector) -> Vector:
        """Finds each feature's best move, of any length, and takes the best few together."""
        count, lengths = len(at), 0.5 ** np.arange(10)[:, None] * (self.high - self.low)
        moves = np.vstack([np.zeros(count), self.step, -self.step, lengths, -lengths])
        features = np.arange(count)
        for _ in range(CLIMBS):
            values = self.snap(at + moves)
            trials = np.where(np.eye(count, dtype=bool)[:, None], values, at)
            found = utility(trials.reshape(-1, count)).reshape(count, -1)
            gains = found.max(axis=1) - found[:, 0]
            if gains.max() < 1e-9:
                break
            is_taken = (gains >= np.sort(gains)[:, None]) & (gains >= 1e-9)
            together = np.where(is_taken, values[found.argmax(axis=1), features], at)
            at = together[utility(together).argmax()]
        return at
