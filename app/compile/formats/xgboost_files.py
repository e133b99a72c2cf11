"""XGBoost's own files, in JSON or UBJSON."""

import json
import warnings
from itertools import pairwise
from typing import Any

import numpy as np
import xgboost
from scipy.special import logit

from app.compile.compiled import Compiled, Load, Wishes, not_a_regressor, unsupported
from app.compile.formats.boosters import Booster, coded, finish
from app.compile.source import SourceGraph
from app.compile.splits import Tree, constant, emit_sum
from app.errors import Invalid, quoted
from app.methods.arrays import Matrix, Vector

OBJECTIVES = {
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:aft"), "log"),
    "reg:logistic": "logit",
}
# It adds in float32.
TOLERANCE = 2e-5


def compile_file(booster: Any, wishes: Wishes, load: Load) -> Compiled:
    learner = json.loads(booster.save_raw("json"))["learner"]
    objective, about = learner["objective"]["name"], learner["learner_model_param"]
    if objective.startswith(("binary:", "multi:")):
        raise not_a_regressor("The XGBoost model")
    if not objective.startswith("reg:") and objective not in OBJECTIVES:
        raise unsupported(f"XGBoost's objective {quoted(objective)}")
    link, width = OBJECTIVES.get(objective, "identity"), int(about["num_feature"])
    graph = SourceGraph(width, wishes.output)
    output = graph.output_of(count := int(about["num_target"]))
    base = np.broadcast_to(np.float32(json.loads(about["base_score"])), count)[output]
    base = {"log": np.log, "logit": logit}.get(link, float)(base)

    # As XGBRegressor.predict does, it stops at the round that early stopping chose.
    rounds = int(booster.attr("best_iteration") or -1) + 1
    outer = learner["gradient_booster"]
    model, trees = outer.get("gbtree", outer)["model"], [constant(base)]
    categories = _categories(booster, model, wishes)
    x = coded(graph, categories)
    if outer["name"] == "gblinear":
        weights, rounds = np.reshape(model["weights"], (width + 1, count))[:, [output]], 0
        total = graph.affine(
            graph.fill(graph.through_float32(x), 0), weights[:-1], weights[-1] + base
        )
    else:
        used = model["trees"][: model["iteration_indptr"][rounds or -1]]
        weights = outer.get("weight_drop") or model.get("weight_drop") or np.ones(len(used))
        for tree, target, weight in zip(used, model["tree_info"], weights, strict=False):
            trees += [_tree(tree, weight)] if target == output else []
        total = emit_sum(graph, x, width, trees, single=True)

    def original(rows: Matrix) -> Vector:
        table = xgboost.DMatrix(rows, feature_types=booster.feature_types, nthread=1)
        found = booster.predict(table, validate_features=False, iteration_range=(0, rounds))
        wanted: Vector = found.reshape(len(rows), -1)[:, output].astype(float)
        return wanted

    origin = f"XGBoost, {objective}" + (f", to its best round, {rounds}" if rounds else "")
    described = Booster(origin, booster.feature_names, categories, trees, link, original, TOLERANCE)
    return finish(graph, described, total, load)


def open_file(content: bytes) -> Any:
    xgboost.set_config(verbosity=0, nthread=1)
    try:
        with warnings.catch_warnings(action="ignore"):
            return xgboost.Booster({"nthread": 1}, model_file=bytearray(content.lstrip()))
    except (xgboost.core.XGBoostError, UnicodeError) as error:
        raise Invalid(
            "corrupt_model",
            "The file is damaged, a dump, or in XGBoost's old binary form. Save an XGBoost model "
            "with save_model('model.json'), and a LightGBM one with save_model('model.txt').",
        ) from error


def _categories(booster: Any, model: Any, wishes: Wishes) -> dict[int, list[Any] | None]:
    """From 3.1, a file has the categories of a data frame. Before, only their codes."""
    kept, found = model.get("cats", {}).get("enc", []), dict[int, list[Any] | None]()
    names = booster.feature_names or wishes.features
    for at, kind in enumerate(booster.feature_types or []):
        if kind != "c":
            continue
        if names and names[at] in wishes.categories:
            found[at] = list(wishes.categories[names[at]])
        elif kept and (known := _decoded(kept[at])):
            found[at] = known
        else:
            raise Invalid(
                "categories_needed",
                f"The file does not list the categories of {quoted(names[at] if names else at)}. "
                "Give them in `categories`, in the order of the column's `cat.categories`.",
            )
    return found


def _decoded(column: dict[str, Any]) -> list[Any]:
    if "offsets" not in column:
        return list(column["values"])
    # It counts characters and keeps bytes, which garbles any text but ASCII.
    if not all(0 <= byte < 128 for byte in column["values"]):
        return []
    return [bytes(column["values"][a:b]).decode() for a, b in pairwise(column["offsets"])]


def _tree(tree: dict[str, Any], weight: float) -> Tree:
    if int(tree["tree_param"]["size_leaf_vector"]) > 1:
        raise unsupported("XGBoost's multi_strategy='multi_output_tree'")
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    values = np.float32(tree["split_conditions"])
    missing_left = np.array(tree["default_left"], bool)
    spans = zip(tree["categories_segments"], tree["categories_sizes"], strict=True)
    sets = [frozenset(tree["categories"][start : start + size]) for start, size in spans]
    # Its listed categories go right, and so does a value at a threshold.
    swapped = tree["categories_nodes"]
    left[swapped], right[swapped] = right[swapped], left[swapped]
    missing_left[swapped] ^= True
    return Tree(
        feature=np.array(tree["split_indices"]),
        threshold=np.nextafter(values, np.float32(-np.inf)).astype(float),
        left=left,
        right=right,
        value=np.array(values * np.float32(weight), dtype=float),
        missing_left=missing_left,
        sets=dict(zip(swapped, sets, strict=True)),
    )
