"""A small builder of float64 ONNX graphs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from app.methods.learner import Trees

Value = str
"""The name of a tensor in the graph. It has a row for each sample."""

OPSETS = {"": 21, "ai.onnx.ml": 5}
IR_VERSION = 10
BRANCH_LEQ, SUM = 0, 1


class Graph:
    def __init__(self, **widths: int) -> None:
        """Each keyword names an input, and gives its number of columns."""
        self._widths = widths
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *operands: Value | ArrayLike, **attributes: Any) -> Value:
        """Add an operator. An operand that is not a `Value` becomes a constant."""
        inputs = [self._tensor(operand) for operand in operands]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def _tensor(self, operand: Value | ArrayLike, dtype: type = float) -> Value:
        if isinstance(operand, str):
            return operand
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(operand, dtype=dtype), name))
        return name

    def integers(self, values: ArrayLike) -> Value:
        """A constant of axes or positions."""
        return self._tensor(values, np.int64)

    def affine(self, x: Value, weights: ArrayLike, bias: ArrayLike) -> Value:
        return self.op("Add", self.op("MatMul", x, weights), bias)

    def through_float32(self, x: Value) -> Value:
        return self.op("Cast", self.op("Cast", x, to=TensorProto.FLOAT), to=TensorProto.DOUBLE)

    def trees(self, x: Value, trees: Trees) -> Value:
        # The operator numbers splits and leaves apart, and every root must be a split: a tree that
        # is one leaf gets a split with that leaf on both sides.
        is_leaf = trees.left < 0
        splits, stumps = np.flatnonzero(~is_leaf), trees.roots[is_leaf[trees.roots]]
        number = np.where(is_leaf, np.cumsum(is_leaf), np.cumsum(~is_leaf)) - 1
        left, right = (np.r_[side[splits], stumps] for side in (trees.left, trees.right))
        roots = number[trees.roots]
        roots[is_leaf[trees.roots]] = len(splits) + np.arange(len(stumps))
        unused = np.zeros_like(stumps)

        total = self.op("TreeEnsemble", x, domain="ai.onnx.ml", n_targets=1, aggregate_function=SUM)
        tensors = {
            "nodes_modes": np.full(len(left), BRANCH_LEQ, np.uint8),
            "nodes_splits": np.r_[trees.threshold[splits], unused],
            "leaf_weights": trees.value[is_leaf],
        }
        integers = {
            "tree_roots": roots,
            "nodes_featureids": np.r_[trees.feature[splits], unused],
            "nodes_truenodeids": number[left],
            "nodes_trueleafs": is_leaf[left],
            "nodes_falsenodeids": number[right],
            "nodes_falseleafs": is_leaf[right],
            "leaf_targetids": np.zeros(is_leaf.sum()),
        }
        attributes = self._nodes[-1].attribute
        for name, tensor in tensors.items():
            attributes.append(helper.make_attribute(name, numpy_helper.from_array(tensor)))
        for name, values in integers.items():
            # `make_attribute` would check the type of each of these, which may be millions.
            attributes.add(name=name, type="INTS", ints=values.astype(int).tolist())
        return self.op("Div", total, len(roots))

    def finish(self, prediction: Value) -> bytes:
        """The serialised graph, whose one output is `prediction`, of shape (n, 1)."""
        self._nodes.append(helper.make_node("Identity", [prediction], ["prediction"]))
        *inputs, output = (
            helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", width])
            for name, width in [*self._widths.items(), ("prediction", 1)]
        )
        graph = helper.make_graph(self._nodes, "taurho", inputs, [output], self._constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        serialised: bytes = model.SerializeToString()
        return serialised
