"""LightGBM's own files, in text."""

from collections import defaultdict
from typing import Any

import lightgbm
import numpy as np

from app.compile.compiled import Compiled, Load, Wishes, not_a_regressor, unsupported
from app.compile.formats.boosters import Booster, coded, finish
from app.compile.source import SourceGraph
from app.compile.splits import Tree, emit_sum
from app.compile.verify import TOLERANCE
from app.errors import Invalid, quoted
from app.methods.arrays import Matrix, Vector
from app.tables.headers import locate

OBJECTIVES = {
    **dict.fromkeys(("regression", "regression_l1", "huber", "fair", "quantile"), "identity"),
    **dict.fromkeys(("mape", "custom"), "identity"),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "log"),
    "cross_entropy": "logit",
}
# It takes values this small for 0.
ZERO = float(np.float32(1e-35))
CATEGORICAL, DEFAULT_LEFT = 1, 2
NO_MISSING, ZERO_MISSING = 0, 1


def compile_file(opened: tuple[Any, str], wishes: Wishes, load: Load) -> Compiled:
    booster, text = opened
    head, *blocks = map(_fields, text.partition("\nend of trees")[0].split("\nTree="))
    objective, *options = head.get("objective", "custom").split()
    if objective in ("binary", "multiclass", "multiclassova"):
        raise not_a_regressor("The LightGBM model")
    if objective not in OBJECTIVES or head["num_tree_per_iteration"] != "1":
        raise unsupported(f"LightGBM's objective {quoted(objective)}")
    names, width = booster.feature_name(), booster.num_feature()
    graph = SourceGraph(width, wishes.output)
    graph.output_of(1)

    trees = [_tree(block, width) for block in blocks]
    categories = _categories(booster, head, wishes)
    x = coded(graph, categories)
    is_zero = graph.op("LessOrEqual", graph.op("Abs", x), ZERO)
    versions = [graph.op("Where", is_zero, 0, x)]
    if any((tree.feature[tree.left >= 0] >= width).any() for tree in trees):
        versions.append(graph.op("Where", is_zero, np.nan, x))
    total = emit_sum(graph, graph.op("Concat", *versions, axis=1), width * len(versions), trees)
    if "average_output" in head:
        total = graph.op("Div", total, len(trees))

    def original(rows: Matrix) -> Vector:
        return np.asarray(booster.predict(rows, num_threads=1))

    described = Booster(
        origin=f"LightGBM, {objective}",
        names=None if names == [f"Column_{at}" for at in range(width)] else names,
        categories=categories,
        trees=trees,
        link="root" if "sqrt" in options else OBJECTIVES[objective],
        original=original,
        tolerance=TOLERANCE,
    )
    return finish(graph, described, total, load)


def open_file(content: bytes) -> tuple[Any, str]:
    text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    damaged = Invalid("corrupt_model", "The LightGBM file is damaged or cut short. Save it again.")
    # A file that ends early can abort the library, and has lost its list of categories.
    if "\nend of parameters" not in text:
        raise damaged
    try:
        return lightgbm.Booster(model_str=text), text
    except (lightgbm.basic.LightGBMError, ValueError) as error:
        raise damaged from error


def _fields(block: str) -> dict[str, str]:
    return {line.partition("=")[0]: line.partition("=")[2] for line in block.split("\n")}


def _categories(booster: Any, head: dict[str, str], wishes: Wishes) -> dict[int, list[Any] | None]:
    """The file lists a data frame's categories in order, but not which columns have them."""
    seen, lists = head["feature_infos"].split(), booster.pandas_categorical or []
    codes = {at: max(map(int, s.split(":"))) for at, s in enumerate(seen) if s[0] not in "[n"}
    declared = booster.params.get("categorical_feature") or []
    columns = sorted({*codes, *(at for at in declared if isinstance(at, int))})
    found: dict[int, list[Any] | None] = dict.fromkeys(columns)
    if wishes.categories:
        columns = sorted(locate(list(wishes.categories), booster.feature_name()))
    # An ordered column is split as its codes are, and could own a list of numbers just as well.
    elif any(f"[0:{len(its) - 1}]" in seen and not isinstance(its[0], str) for its in lists if its):
        columns = []
    pairs = dict(zip(columns, lists, strict=False))
    if lists and (
        len(columns) != len(lists) or any(codes.get(at, 0) >= len(pairs[at]) for at in pairs)
    ):
        raise Invalid(
            "categories_needed",
            f"The file has the categories {quoted(lists, 200)}, but not their columns. Give "
            "`categories`, with each column whose type in pandas was `category`.",
        )
    return found | pairs


def _tree(block: dict[str, str], width: int) -> Tree:
    """Splits come first and then leaves. Columns past `width` have NaN for 0."""
    if block.get("is_linear") == "1":
        raise unsupported("LightGBM's linear_tree")
    fields = defaultdict(str, block)

    def numbers(name: str, kind: type = int) -> Any:
        return np.array(fields[name].split(), dtype=kind)

    kinds, threshold = numbers("decision_type"), numbers("threshold", float)
    is_set, missing, value = kinds & CATEGORICAL > 0, kinds >> 2, numbers("leaf_value", float)
    words, bounds = numbers("cat_threshold", np.uint32), numbers("cat_boundaries")
    bits, sets = np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"), {}
    for node in np.flatnonzero(is_set).tolist():
        start, stop = 32 * bounds[int(threshold[node]) :][:2]
        sets[node] = frozenset(np.flatnonzero(bits[start:stop]).tolist())
    # Where training saw no missing value, NaN counts as 0.
    missing_left = np.where(missing == NO_MISSING, threshold >= 0, kinds & DEFAULT_LEFT > 0)
    left, right = (numbers(side) for side in ("left_child", "right_child"))
    leaves = np.full(len(value), -1)
    return Tree(
        feature=np.r_[
            numbers("split_feature") + width * (~is_set & (missing == ZERO_MISSING)), leaves
        ],
        threshold=np.r_[threshold, leaves],
        left=np.r_[np.where(left < 0, len(kinds) + ~left, left), leaves],
        right=np.r_[np.where(right < 0, len(kinds) + ~right, right), leaves],
        value=np.r_[np.zeros(len(kinds)), value],
        missing_left=np.r_[missing_left & ~is_set, leaves < -1],
        sets=sets,
    )
