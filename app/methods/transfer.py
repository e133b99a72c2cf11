"""What a method gives: a weighted average of members, which is one ρ-blend."""

from dataclasses import dataclass

import numpy as np

from app.methods.arrays import Vector
from app.methods.comparison import gain, rmse
from app.methods.guard import Guard
from app.methods.kernel import Kernel
from app.methods.process import ProcessRegressor
from app.methods.sample import Sample
from app.methods.search import Cell, Grid, Regressor, Search
from app.methods.tasks import Progress, run_all


@dataclass(frozen=True)
class Member:
    model: Regressor | ProcessRegressor
    weight: float
    rmse: float
    cell: Cell | None = None
    """None for a Gaussian process."""

    @property
    def rho(self) -> float:
        return self.cell.rho if self.cell else 0.0


@dataclass(frozen=True)
class Transfer:
    search: Search
    members: list[Member]
    residuals: Vector
    """Held out, like the next."""
    target_only: Vector
    gains: list[float]
    """The share of the RMSE that each source takes away by itself."""
    noise: float
    """An estimate of a measurement's variance."""
    control: tuple[Vector, Vector] | None = None
    """One member's held-out residuals, with the sources and with them hidden."""
    guard: Guard | None = None
    kernel: Kernel | None = None
    slips: Vector | float = 0.0
    """What was taken off each target to draw it in to the others' range."""

    @property
    def rho(self) -> float:
        return min(1.0, sum(member.weight * member.rho for member in self.members))

    @property
    def shares(self) -> Vector:
        """Σ w·((1 − ρₖ)·fₖ + ρₖ·source) = (1 − ρ)·Σ share·fₖ + ρ·source."""
        shares = np.array([member.weight * (1 - member.rho) for member in self.members])
        shares = shares if shares.any() else np.ones(len(shares))
        return shares / float(shares.sum())


def paper(sample: Sample, grid: Grid, *, rescale: bool, seed: int, progress: Progress) -> Transfer:
    """The cell of least held-out error, refitted on all rows."""
    search = Search(sample, grid, rescale=rescale, seed=seed)
    run_all(search.tasks, progress)
    cell = search.best()
    residuals = sample.y - search.held_out(cell)
    alone = (sample.y - search.held_out(Cell(each, 0, 0)) for each in range(len(grid.learners)))
    target_only = min(alone, key=rmse)
    members = [Member(search.refit(cell), 1.0, rmse(residuals), cell)]
    gains, noise = [gain(residuals, target_only)], rmse(residuals) ** 2
    return Transfer(search, members, residuals, target_only, gains, noise)
