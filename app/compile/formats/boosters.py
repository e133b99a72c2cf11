"""What XGBoost's and LightGBM's files share: a sum of trees, over numbers and coded categories."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from app.compile.compiled import Compiled, Load, Predict, stand_in_names
from app.compile.graph import Value
from app.compile.source import SourceGraph
from app.compile.splits import Tree, at_thresholds
from app.compile.verify import made_up, verify
from app.methods.arrays import Matrix, Vector

LINKS: dict[str, Callable[[SourceGraph, Value], Value]] = {
    "identity": lambda graph, x: x,
    "log": lambda graph, x: graph.op("Exp", x),
    "logit": lambda graph, x: graph.op("Sigmoid", x),
    "root": lambda graph, x: graph.op("Mul", x, graph.op("Abs", x)),
}


@dataclass(frozen=True)
class Booster:
    origin: str
    names: list[str] | None
    categories: Mapping[int, Sequence[Any] | None]
    """By position, the columns of categories. None stands for a column of their codes."""
    trees: Sequence[Tree]
    link: str
    original: Predict
    """From rows with codes for the categories."""
    tolerance: float


def coded(graph: SourceGraph, categories: Mapping[int, Sequence[Any] | None]) -> Value:
    """The features, with the library's own code for each category."""
    order, parts = np.arange(len(graph.slots)), ["features"]
    for at, known in categories.items():
        if known is None:
            graph.slots[at].whole = True
            continue
        codes = np.r_[np.arange(len(known)), np.nan][:, None]
        order[at] = len(order) + len(parts) - 1
        parts.append(graph.encode("features", at, known, codes, strict=True))
    return graph.take(graph.op("Concat", *parts, axis=1), order) if parts[1:] else "features"


def finish(graph: SourceGraph, booster: Booster, total: Value, load: Load) -> Compiled:
    content = graph.finish(LINKS[booster.link](graph, total))
    width, rng = len(graph.slots), np.random.default_rng(0)

    def original(rows: Matrix) -> Vector:
        table, rows = graph.as_table(rows), rows.copy()
        for at, known in booster.categories.items():
            if known is not None:
                codes = pd.Index(known).get_indexer(table[at])
                rows[:, at] = np.where(codes < 0, np.nan, codes)
        return booster.original(rows)

    rows = at_thresholds(booster.trees, made_up(2 * width, rng), rng)[:, :width]
    rows[rng.random(rows.shape) < 0.02] = 0
    for at in booster.categories:
        rows[:, at] = np.abs(made_up(1, rng)[:, 0]) * 3
    verify(graph, load(content, graph.batch_rows), original, rows, booster.tolerance)
    names = booster.names or stand_in_names(width)
    return Compiled(
        graph=content,
        columns=[slot.column(name) for slot, name in zip(graph.slots, names, strict=True)],
        named=bool(booster.names),
        origin=booster.origin,
        batch_rows=graph.batch_rows,
        notes=graph.notes[:3],
    )
