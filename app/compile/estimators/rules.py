"""The table of what is known about each estimator class. The allow-list follows from it."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from app.compile.compiled import unsupported
from app.compile.graph import Value
from app.compile.source import SourceGraph
from app.compile.verify import TOLERANCE, made_up
from app.errors import Invalid
from app.methods.arrays import Matrix

Emit = Callable[[SourceGraph, Any, Value], Value]
Probe = Callable[[Any, Matrix, np.random.Generator], Matrix]


def sized(rows: Matrix, width: int, rng: np.random.Generator) -> Matrix:
    """These rows if they have that width, and else new ones."""
    return rows if rows.shape[1] == width else made_up(width, rng)


def plain(estimator: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    return sized(rows, int(getattr(estimator, "n_features_in_", len(rows.T))), rng)


def jittered(rows: Matrix, rng: np.random.Generator) -> Matrix:
    """Moved off a later tree's thresholds, for a step whose graph rounds in another way."""
    moves: Matrix = rng.choice([-3e-8, 3e-8], rows.shape) * rng.uniform(1, 2, rows.shape)
    return rows * (1 + moves)


def require_unrounded(graph: SourceGraph, step: Any, x: Value) -> None:
    """Its edges are training values, so for those values the last bit would choose the side."""
    if graph.is_rounded(x):
        raise unsupported(f"{type(step).__name__} after a logarithm, a power or a projection")


def undone(estimator: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    rows = np.asarray(estimator.inverse_transform(rows))
    return jittered(np.where(np.isfinite(rows), rows, 1), rng)


@dataclass(frozen=True)
class Rule:
    """The first three add the estimator's method of that name to a graph."""

    predict: Emit | None = None
    transform: Emit | None = None
    inverse_transform: Emit | None = None
    parts: Callable[[Any], Sequence[Any]] = lambda estimator: []
    """The fitted estimators inside it."""
    probe: Probe = plain
    """From rows that test the steps after it, makes rows that test this estimator and those."""
    mend: Callable[[Any], None] = lambda estimator: None
    """Rebuilds what is not unpickled, and what an earlier release kept in another form."""
    holds_data: Callable[[Any], bool] = lambda estimator: False
    """Whether its graph would hold training rows."""
    note: Callable[[Any], str | None] = lambda estimator: None
    """What its owner should know."""
    learns: bool = True
    """Whether fitting gives it attributes of its own."""
    tolerance: float = TOLERANCE
    cause: str = ""
    """Why a graph may fail to agree with it."""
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


def _method(name: str) -> Emit:
    def emit(graph: SourceGraph, estimator: Any, x: Value) -> Value:
        method: Emit | None = getattr(rule_for(estimator), name)
        if method is None:
            raise unsupported(f"{type(estimator).__name__}.{name}")
        return method(graph, estimator, x)

    return emit


predict, transform, inverse_transform = map(_method, ("predict", "transform", "inverse_transform"))


def probe(estimator: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    return rule_for(estimator).probe(estimator, rows, rng)


def probe_in_turn(estimators: Sequence[Any], rows: Matrix, rng: np.random.Generator) -> Matrix:
    """For estimators that read the same columns, a share of the rows each."""
    each = [probe(estimator, rows[:, :0], rng) for estimator in estimators[:10]]
    return np.stack(each)[rng.integers(len(each), size=len(rows)), np.arange(len(rows))]


def walk(estimator: Any) -> Iterator[Any]:
    yield estimator
    for part in rule_for(estimator).parts(estimator):
        yield from walk(part)


def unfitted() -> Invalid:
    return Invalid(
        "unfitted_model", "The model was saved before it was fitted. Call its `fit`, then save it."
    )


@cache
def _defaults(cls: type) -> dict[str, Any]:
    return {name: option.default for name, option in inspect.signature(cls).parameters.items()}


def mend(estimator: Any) -> None:
    cls: type = type(estimator)
    rule, state = rule_for(estimator), vars(estimator)
    state |= _defaults(cls) | state  # For options that are newer than the file.
    if rule.learns and not any(name.endswith("_") for name in state):
        raise unfitted()
    rule.mend(estimator)
    for part in rule.parts(estimator):
        mend(part)
