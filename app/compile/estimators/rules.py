"""The table of what is known about each estimator class. The allow-list follows from it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.compile.graph import Graph, Value
from app.errors import Invalid
from app.methods.arrays import Matrix, Vector

Emit = Callable[[Graph, Any, Value], Value]

WAY_OUT = "Any model can be registered as a Python callable instead."


def unsupported(what: str) -> Invalid:
    return Invalid("unsupported_model", f"{what} is not supported. {WAY_OUT}")


def _same(estimator: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    return rows


@dataclass(frozen=True)
class Rule:
    emit: Emit
    """Adds the estimator's `predict`, or a transformer's `transform`, to a graph."""
    invert: Emit | None = None
    """The same for `inverse_transform`, if the transformer may stand on a target."""
    parts: Callable[[Any], list[Any]] = lambda estimator: []
    """The fitted estimators inside it."""
    probe: Callable[[Any, Matrix, np.random.Generator], Matrix] = _same
    """From rows of ordinary size, makes rows that put this estimator's graph to the test."""
    usual: Callable[[Any], tuple[Vector, Vector] | None] = lambda estimator: None
    """The centre and spread that it expects of each column. A spread of 0 says nothing."""
    needs: tuple[str, ...] = ()
    """Other globals that its pickle refers to, as `module.name`."""


RULES: dict[type, Rule] = {}


def register(rule: Rule, *classes: type) -> None:
    RULES.update(dict.fromkeys(classes, rule))


def rule_for(estimator: Any) -> Rule:
    # By exact class, since a subclass may predict otherwise.
    if type(estimator) not in RULES:
        raise unsupported(type(estimator).__name__)
    return RULES[type(estimator)]


def emit(graph: Graph, estimator: Any, x: Value) -> Value:
    return rule_for(estimator).emit(graph, estimator, x)


def probe(estimator: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    return rule_for(estimator).probe(estimator, rows, rng)


def usual(estimator: Any) -> tuple[Vector, Vector] | None:
    return rule_for(estimator).usual(estimator)


def walk(estimator: Any) -> Iterator[Any]:
    yield estimator
    for part in rule_for(estimator).parts(estimator):
        yield from walk(part)


def require_one_output(count: int) -> None:
    if count != 1:
        raise unsupported(f"A model with {count} outputs")
