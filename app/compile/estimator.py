"""From a scikit-learn estimator to a graph that is shown to predict the same."""

import math
import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from app.compile.compiled import Compiled, Load, Wishes, stand_in_names, unsupported
from app.compile.estimators.rules import mend, predict, probe, rule_for, walk
from app.compile.source import SourceGraph
from app.compile.verify import PROBE_ROWS, verify
from app.errors import Invalid, quoted
from app.methods.arrays import Matrix, Vector

# Files from these releases were tried, and predict here as they did there.
RELEASES = ("1.3", "1.4", "1.5", "1.6", "1.7", "1.8", "1.9")


@np.errstate(all="ignore")
def compile_estimator(estimator: Any, releases: list[str], wishes: Wishes, load: Load) -> Compiled:
    """`releases` are those of scikit-learn that wrote it."""
    with warnings.catch_warnings(action="ignore"):
        first = _first_fitted(estimator)
        parts = list(walk(estimator))
        holders = (type(part).__name__ for part in parts if rule_for(part).holds_data(part))
        notes = wishes.check_privacy(holder := next(holders, None))
        names = [str(name) for name in getattr(first, "feature_names_in_", [])]
        graph = SourceGraph(int(first.n_features_in_), wishes.output, is_named=bool(names))
        content = graph.finish(predict(graph, estimator, "features"))

        def original(rows: Matrix) -> Vector:
            table = graph.as_table(rows)
            found = estimator.predict(table.set_axis(names, axis=1) if names else table.to_numpy())
            found = np.asarray(found, dtype=float).reshape(len(rows), -1)
            wanted: Vector = found[:, int(wishes.output or 0)]
            return wanted

        rows = probe(estimator, np.empty((PROBE_ROWS, 0)), np.random.default_rng(0))
        loosest = max(map(rule_for, parts), key=lambda rule: rule.tolerance)
        compiled = load(content, graph.batch_rows)
        verify(
            graph,
            lambda rows: compiled(rows[:, graph.needed]),
            original,
            rows,
            loosest.tolerance,
            loosest.cause,
        )

    classes = ", ".join(dict.fromkeys(type(part).__name__ for part in parts))
    slots = [graph.slots[at] for at in graph.needed]
    kept = [names[at] for at in graph.needed] if names else stand_in_names(len(slots))
    return Compiled(
        graph=content,
        columns=[slot.column(name) for slot, name in zip(slots, kept, strict=True)],
        named=bool(names),
        origin=f"{classes} (scikit-learn {releases[0]})",
        batch_rows=graph.batch_rows,
        notes=notes
        + graph.notes[:3]
        + list(dict.fromkeys(filter(None, (rule_for(p).note(p) for p in parts)))),
        usual={
            at: slot.usual
            for at, slot in enumerate(slots)
            if slot.usual and 0 < slot.usual[1] < math.inf
        },
        holds_rows=bool(holder),
        why_untried=untried(releases),
    )


def untried(releases: list[str]) -> str | None:
    for release in releases:
        if ".".join(release.split(".")[:2]) not in RELEASES:
            return (
                f"The file is from scikit-learn {quoted(release)}. Only those from {RELEASES[0]} "
                f"to {RELEASES[-1]} are known to predict the same here."
            )
    return None


def _first_fitted(estimator: Any) -> Any:
    """The part that knows the columns. A pipeline that starts with "passthrough" does not."""
    if not isinstance(estimator, BaseEstimator) or not hasattr(type(estimator), "predict"):
        raise Invalid(
            "unsupported_model",
            f"The file holds a {type(estimator).__name__}, not a scikit-learn regressor. "
            "Save the model by itself, with any scaler before it in a Pipeline.",
        )
    mend(estimator)
    for part in walk(estimator):
        if hasattr(part, "n_features_in_"):
            return part
    raise unsupported("A model that does not know its columns")
