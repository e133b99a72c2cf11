"""What is believed of one participant, and what follows from it."""

from collections.abc import Sequence
from functools import cached_property
from itertools import count

import numpy as np

from app.errors import Invalid
from app.methods.arrays import Matrix, Vector
from app.methods.choices.posterior import belief_after
from app.methods.choices.questions import certainty, most_informative
from app.preferences.answers import Answer, as_arrays
from app.preferences.design import MOST_ASKED
from app.preferences.schemas import Best, Question, Ranked, Ranking
from app.preferences.study import Study

REMEMBERED = 100


def probabilities(
    study: Study, given: Sequence[Answer], questions: list[list[int]], rows: Matrix
) -> Vector:
    sizes, order = np.array(list(map(len, questions))), np.concatenate(questions)
    found, answers = np.empty(len(rows)), as_arrays(given, study)
    if study.population or given:
        population = study.population or study.before_fit(answers)
        belief = belief_after(answers, population.basis, population.belief)
        found[order] = belief.probabilities(population.basis(rows[order]), sizes)
    else:
        found[order] = np.repeat(1 / sizes, sizes)
    return found


class Person:
    """In a study that has alternatives of its own to offer."""

    def __init__(self, study: Study, given: Sequence[Answer]) -> None:
        if study.alternatives is None or study.population is None:
            raise Invalid(
                "no_items",
                "The study has neither `items` nor `ranges` to choose from. Use `predict`, or "
                "start a study that has them, with this one as its `prior`.",
            )
        self._study, self._given, self._grid = study, given, study.design.grid()
        self._basis, self._offered = study.population.basis, study.alternatives
        self._belief = belief_after(as_arrays(given, study), self._basis, study.population.belief)
        self._average = study.average_terms

    def _utilities(self, rows: Matrix) -> Vector:
        return (self._basis(rows) - self._average) @ self._belief.mean

    @cached_property
    def _rows(self) -> Matrix:
        """The catalogue; or settings from all over the ranges, the best, and some near that."""
        if not self._grid:
            return self._offered
        best = self._grid.best(self._utilities, self._offered)
        return np.unique(np.vstack([best, self._grid.around(best), self._offered]), axis=0)

    @cached_property
    def _terms(self) -> Matrix:
        return self._basis(self._rows) - self._average

    def _setting(self, at: int) -> dict[str, float]:
        values = self._grid.neat(self._rows[at]) if self._grid else self._rows[at].tolist()
        return dict(zip(self._study.design.features, values, strict=True))

    def _ranked(self, places: Sequence[int]) -> list[Ranked]:
        terms, catalogue = self._terms[list(places)], self._study.catalogue
        return [
            Ranked(
                item=catalogue.items[at] if catalogue else None,
                setting=self._setting(at),
                utility=utility,
                spread=spread,
            )
            for at, utility, spread in zip(
                places, terms @ self._belief.mean, self._belief.spread(terms), strict=True
            )
        ]

    @cached_property
    def _order(self) -> list[int]:
        return list(np.argsort(-(self._terms @ self._belief.mean), kind="stable").tolist())

    def ranking(self, limit: int, offset: int) -> Ranking:
        ranked = self._ranked(self._order[offset : offset + limit])
        return Ranking(items=ranked, answers=len(self._given))

    def next_question(self, size: int) -> Question:
        if size > len(self._rows):
            raise Invalid(
                "too_few_rows", f"`alternatives` is {size}, but the study has {len(self._rows)}."
            )
        used = {answer.question for answer in self._given}
        number = next(n for n in count(len(used) + 1) if str(n) not in used)
        chosen = most_informative(self._belief, self._terms, size, self._asked())
        # People lean to the first that they are shown, so the order must say nothing.
        order = np.random.default_rng([number, *chosen]).permutation(chosen).tolist()
        best, *shown = self._ranked([self._order[0], *order])
        sure = certainty(self._belief, self._terms[self._order[:1]], self._terms)
        return Question(
            question=number,
            items=None if self._grid else [str(one.item) for one in shown],
            settings=[one.setting for one in shown],
            best=Best(**dict(best), probability=None if self._grid else sure.best, near=sure.near),
            answers=len(self._given),
        )

    def _asked(self) -> list[list[int]]:
        """For each recent answer, those of our rows that it compared."""
        places: dict[bytes, list[int]] = {}
        for at, row in enumerate(self._rows if self._given else ()):
            places.setdefault(row.tobytes(), []).append(at)
        shown = (answer.rows(self._study)[:MOST_ASKED] for answer in self._given[-REMEMBERED:])
        snapped = map(self._grid.snap, shown) if self._grid else shown
        return [
            [at for row in rows for at in places.get(row.tobytes(), ())[:3]] for rows in snapped
        ]
