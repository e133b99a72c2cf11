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
        self._opsets = dict(OPSETS)
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def op(self, kind: str, *operands: Value | ArrayLike, **attributes: Any) -> Value:
        """Add an operator. An operand that is not a `Value` becomes a constant."""
        return self.ops(kind, 1, *operands, **attributes)[0]

    def ops(
        self, kind: str, count: int, *operands: Value | ArrayLike, **attributes: Any
    ) -> list[Value]:
        """The same for an operator with several outputs."""
        inputs = [self._tensor(operand) for operand in operands]
        outputs = [f"{kind}_{len(self._nodes)}_{at}" for at in range(count)]
        self._nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs

    def _tensor(self, operand: Value | ArrayLike, dtype: type = float) -> Value:
        if isinstance(operand, str):
            return operand
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(operand, dtype=dtype), name))
        return name

    def integers(self, values: ArrayLike) -> Value:
        """A constant of axes or positions."""
        return self._tensor(values, np.int64)

    def affine(self, x: Value, weights: ArrayLike, bias: Value | ArrayLike) -> Value:
        return self.op("Gemm", x, weights, bias)

    def through_float32(self, x: Value) -> Value:
        return self.op("Cast", self.op("Cast", x, to=TensorProto.FLOAT), to=TensorProto.DOUBLE)

    def numbers(self, x: Value) -> Value:
        """Truth values or positions, as float64."""
        return self.op("Cast", x, to=TensorProto.DOUBLE)

    def take(self, x: Value, columns: ArrayLike) -> Value:
        return self.op("Gather", x, self.integers(columns), axis=1)

    def total(self, x: Value) -> Value:
        """Each row's sum."""
        return self.op("ReduceSum", x, self.integers([1]))

    def look_up(self, column: Value, keys: ArrayLike, table: ArrayLike) -> Value:
        """The table's row for each value. It has one for each key, and a last for all others."""
        rows = self.op(
            "LabelEncoder",
            self.op("Reshape", column, self.integers([-1])),
            domain="ai.onnx.ml",
            keys_tensor=numpy_helper.from_array(np.asarray(keys, dtype=float)),
            values_tensor=numpy_helper.from_array(np.arange(np.size(keys))),
            default_tensor=numpy_helper.from_array(np.array([np.size(keys)])),
        )
        return self.op("Gather", table, rows, axis=0)

    def sum_of_trees(
        self, x: Value, trees: Trees, missing_left: ArrayLike = False, dtype: type = float
    ) -> Value:
        """`missing_left` says for each node where NaN goes. `dtype` is that of `x` and the sum."""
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
            "nodes_splits": np.r_[trees.threshold[splits], unused].astype(dtype),
            "leaf_weights": trees.value[is_leaf].astype(dtype),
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
        if np.any(missing_left):
            integers["nodes_missing_value_tracks_true"] = np.r_[
                np.take(missing_left, splits), unused
            ]
        attributes = self._nodes[-1].attribute
        for name, tensor in tensors.items():
            attributes.append(helper.make_attribute(name, numpy_helper.from_array(tensor)))
        for name, values in integers.items():
            # `make_attribute` would check the type of each of these, which may be millions.
            attributes.add(name=name, type="INTS", ints=values.astype(int).tolist())
        return total

    def finish(self, prediction: Value, properties: dict[str, str] | None = None) -> bytes:
        """The serialised graph, whose one output is `prediction`, of shape (n, 1)."""
        self._nodes.append(helper.make_node("Identity", [prediction], ["prediction"]))
        *inputs, output = (
            helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows", width])
            for name, width in [*self._widths.items(), ("prediction", 1)]
        )
        graph = helper.make_graph(self._nodes, "taurho", inputs, [output], self._constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in self._opsets.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        helper.set_model_props(model, properties or {})
        serialised: bytes = model.SerializeToString()
        return serialised
