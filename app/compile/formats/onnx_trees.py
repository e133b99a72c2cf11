"""Rewriting ONNX's old operator for trees, which cannot stand in one graph with the new one."""

from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from app.compile.compiled import unsupported

MODES = [f"BRANCH_{test}".encode() for test in ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ")]
AGGREGATES = [b"AVERAGE", b"SUM", b"MIN", b"MAX"]


def with_new_trees(model: ModelProto) -> ModelProto:
    old = [node for node in model.graph.node if node.op_type == "TreeEnsembleRegressor"]
    if old:
        nodes = [
            new for node in model.graph.node for new in (_new(node) if node in old else [node])
        ]
        model.graph.ClearField("node")
        model.graph.node.extend(nodes)
    return model


def _new(node: NodeProto) -> list[NodeProto]:
    """In float32, as the old one is."""
    old: dict[str, Any] = {a.name: helper.get_attribute_value(a) for a in node.attribute}
    if old.get("post_transform", b"NONE") != b"NONE" or "nodes_values" not in old:
        raise unsupported("Exporting an ONNX source with this form of trees")
    ids = list(zip(old["nodes_treeids"], old["nodes_nodeids"], strict=True))
    leaves = list(zip(old["target_treeids"], old["target_nodeids"], strict=True))
    splits = [at for at, mode in enumerate(old["nodes_modes"]) if mode != b"LEAF"]
    leaf_of = {key: at for at, key in enumerate(leaves)}
    split_of = {ids[n]: at for at, n in enumerate(splits)}
    firsts = list(dict(reversed(ids)).items())[::-1]
    if len(leaf_of) < len(leaves) or any(root not in split_of for root in firsts):
        raise unsupported("Exporting an ONNX source with this form of trees")

    def of_splits(name: str) -> list[Any]:
        return [old[name][at] for at in splits] if name in old else [0] * len(splits)

    sides: dict[str, Any] = {}
    for side in "true", "false":
        keys = list(zip(of_splits("nodes_treeids"), of_splits(f"nodes_{side}nodeids"), strict=True))
        sides[f"nodes_{side}leafs"] = [int(key not in split_of) for key in keys]
        sides[f"nodes_{side}nodeids"] = [split_of.get(key, leaf_of.get(key)) for key in keys]
    (x,), (y,) = node.input, node.output
    trees = helper.make_node(
        "TreeEnsemble",
        [f"{y}/input"],
        [f"{y}/sum"],
        domain=node.domain,
        n_targets=old["n_targets"],
        aggregate_function=AGGREGATES.index(old.get("aggregate_function", b"SUM")),
        tree_roots=[split_of[root] for root in firsts],
        nodes_featureids=of_splits("nodes_featureids"),
        nodes_modes=_tensor(map(MODES.index, of_splits("nodes_modes")), np.uint8),
        nodes_splits=_tensor(of_splits("nodes_values")),
        nodes_missing_value_tracks_true=of_splits("nodes_missing_value_tracks_true"),
        leaf_targetids=old["target_ids"],
        leaf_weights=_tensor(old["target_weights"]),
        **sides,
    )
    return [
        helper.make_node("Cast", [x], [f"{y}/input"], to=TensorProto.FLOAT),
        trees,
        helper.make_node("Constant", [], [f"{y}/base"], value=_tensor(old.get("base_values", [0]))),
        helper.make_node("Add", [f"{y}/sum", f"{y}/base"], [y]),
    ]


def _tensor(values: Any, dtype: type = np.float32) -> TensorProto:
    return numpy_helper.from_array(np.fromiter(values, dtype))
