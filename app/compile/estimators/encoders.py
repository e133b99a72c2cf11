"""Encoders of categories, bins and missing values."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import preprocessing
from sklearn.impute import MissingIndicator, SimpleImputer

from app.compile.compiled import unsupported
from app.compile.estimators.rules import Rule, plain, register, require_unrounded, transform
from app.compile.functions import count_edges
from app.compile.graph import Value
from app.compile.source import OTHER, SourceGraph, is_text
from app.methods.arrays import Matrix


def _tabulated(encoder: Any) -> tuple[Any, bool]:
    """What it gives for each column's categories, in order, and in a last row for an unknown one.

    Asking it covers all of its options. If it takes no unknown category, it is strict.
    """
    count = max(map(len, encoder.categories_))

    def encoded(columns: Iterator[Any]) -> Any:
        table = pd.DataFrame({at: pd.Series(c, dtype=c.dtype) for at, c in enumerate(columns)})
        table.columns = getattr(encoder, "feature_names_in_", table.columns)
        found = encoder.transform(table)
        return sparse.csr_array(found if sparse.issparse(found) else np.asarray(found, dtype=float))

    def unknown(known: Any) -> Any:
        if any(map(is_text, known)) or pd.isna(known).all():
            return np.array([OTHER], dtype=object)
        past = 2 * np.nanmax(np.abs(known.astype(float))) + 1
        return np.array([past], dtype=object if known.dtype == object else float)

    table = encoded(np.resize(known, count) for known in encoder.categories_)
    if getattr(encoder, "handle_unknown", None) == "error":
        return sparse.vstack([table, table[:1]], "csc"), True
    return sparse.vstack([table, encoded(map(unknown, encoder.categories_))], "csc"), False


def _coded(graph: SourceGraph, encoder: Any, x: Value) -> Value:
    """For encoders that give one number for each column."""
    table, strict = _tabulated(encoder)
    if table.shape[1] != len(encoder.categories_):
        raise unsupported("A TargetEncoder of classes")
    parts = [
        graph.encode(x, at, known, table[:, [at]].toarray(), strict=strict)
        for at, known in enumerate(encoder.categories_)
    ]
    return graph.op("Concat", *parts, axis=1)


def _marks(graph: SourceGraph, position: Value, width: int) -> Value:
    return graph.numbers(graph.op("Equal", position, np.arange(width)))


def _one_hot(graph: SourceGraph, encoder: Any, x: Value) -> Value:
    (table, strict), parts, start = _tabulated(encoder), {}, 0
    for at, known in enumerate(encoder.categories_):
        width = encoder._n_features_outs[at]
        positions = table[:, start : start + width] @ np.arange(1, width + 1) - 1
        position = graph.encode(x, at, known, positions[:, None], strict=strict)
        if width:
            parts[_marks(graph, position, width)] = width
        start += width
    return graph.join(parts)


def _binned(graph: SourceGraph, step: Any, x: Value) -> Value:
    require_unrounded(graph, step, x)
    bins = count_edges(graph, x, [edges[1:-1] for edges in step.bin_edges_])
    if step.encode == "ordinal":
        return bins
    counts = enumerate(step.n_bins_)
    return graph.join({_marks(graph, graph.take(bins, [at]), n): n for at, n in counts})


def _probe_bins(step: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    edges = [rng.choice(np.nan_to_num(e, posinf=1, neginf=0), len(rows)) for e in step.bin_edges_]
    return np.asarray(np.transpose(edges) * rng.choice([0.99, 1, 1.01], (len(rows), len(edges))))


def _is_missing(graph: SourceGraph, step: Any, x: Value) -> Value:
    if not isinstance(marker := step.missing_values, int | float | np.number):
        raise unsupported("An imputer whose `missing_values` is not NaN or a number")
    return graph.op("IsNaN", x) if np.isnan(marker) else graph.op("Equal", x, marker)


def _indicator(graph: SourceGraph, step: Any, x: Value) -> Value:
    return graph.numbers(_is_missing(graph, step, graph.select(x, step.features_)))


def _kept(imputer: Any) -> list[int]:
    """It drops the columns that had no value."""
    return np.flatnonzero(~pd.isna(imputer.statistics_) | imputer.keep_empty_features).tolist()


def _imputed(graph: SourceGraph, imputer: Any, x: Value) -> Value:
    kept = _kept(imputer)
    fills, given = imputer.statistics_[kept].astype(imputer._fill_dtype), graph.select(x, kept)
    numbers = [np.nan if isinstance(fill, str) else fill for fill in fills]
    filled = graph.op("Where", _is_missing(graph, imputer, given), numbers, given)
    # A category has no code until an encoder gives it one, so the encoder does that filling.
    graph.copies[filled] = [
        replace(copy, fill=fill) if copy and copy.fill is None and is_text(fill) else copy
        for copy, fill in zip(graph.copies_in(given, len(kept)), fills, strict=True)
    ]
    if not imputer.add_indicator or not (count := len(imputer.indicator_.features_)):
        return filled
    return graph.join({filled: len(kept), transform(graph, imputer.indicator_, x): count})


def _probe_imputer(imputer: Any, rows: Matrix, rng: np.random.Generator) -> Matrix:
    inputs, kept = plain(imputer, rows[:, :0], rng), _kept(imputer)
    if rows.shape[1] >= len(kept):
        inputs[:, kept] = rows[:, : len(kept)]
    if not np.isnan(imputer.missing_values):
        inputs[rng.random(inputs.shape) < 0.1] = imputer.missing_values
    return inputs


def _mend_imputer(imputer: Any) -> None:
    # Earlier releases did not round the fills to the type of the training rows.
    vars(imputer).setdefault("_fill_dtype", imputer.statistics_.dtype)


register(Rule(transform=_one_hot), preprocessing.OneHotEncoder)
register(Rule(transform=_coded), preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)
register(Rule(transform=_binned, probe=_probe_bins), preprocessing.KBinsDiscretizer)
register(Rule(transform=_indicator), MissingIndicator)
register(Rule(transform=_imputed, probe=_probe_imputer, mend=_mend_imputer), SimpleImputer)
