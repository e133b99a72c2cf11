"""A study as a process holds it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from app.methods.arrays import Matrix, Vector
from app.methods.choices.answers import Answers
from app.methods.choices.basis import Basis
from app.methods.choices.population import Population
from app.preferences.design import Design
from app.preferences.prior import Prior


class Catalogue(NamedTuple):
    items: list[str]
    rows: Matrix


@dataclass(frozen=True)
class Study:
    id: str
    """Never used again, as its name may be."""
    name: str
    design: Design
    catalogue: Catalogue | None
    inherited: Prior | None
    learnt: Prior | None

    @property
    def prior(self) -> Prior | None:
        return self.learnt or self.inherited

    @cached_property
    def alternatives(self) -> Matrix | None:
        """The catalogue, or a sample of the ranges."""
        if self.catalogue:
            return self.catalogue.rows
        return grid.sample() if (grid := self.design.grid()) else None

    def before_fit(self, answers: Answers) -> Population:
        """Without a catalogue or ranges, only the answers tell how large a feature's values are."""
        if self.inherited:
            return self.inherited.population()
        rows = answers.rows if self.alternatives is None else self.alternatives
        return Population.flat(Basis.fit(self.design.utility, rows))

    @cached_property
    def population(self) -> Population | None:
        """What is known of anyone before they answer. None while that depends on their answers."""
        if self.prior:
            return self.prior.population()
        if self.alternatives is None:
            return None
        return Population.flat(Basis.fit(self.design.utility, self.alternatives))

    @cached_property
    def average_terms(self) -> Vector:
        """Of the `alternatives`. Utilities are given against them."""
        assert self.population
        assert self.alternatives is not None
        average: Vector = self.population.basis(self.alternatives).mean(axis=0)
        return average
