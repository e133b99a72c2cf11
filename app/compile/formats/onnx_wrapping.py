"""Giving a foreign graph our one input and one output, and dropping all that those do not need."""

import math
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf.message import Message
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

from app.tables.columns import Column

# From this version, weights need not be inputs.
IR_VERSION = 4
OPSET = 13


@dataclass(frozen=True)
class Input:
    name: str
    kind: int
    shape: list[int]
    """With -1 for the rows."""
    takes_batches: bool

    @property
    def width(self) -> int:
        return abs(math.prod(self.shape))


def within(message: Message) -> Iterator[Any]:
    """It, and all that it holds: subgraphs and functions too."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in [value] if isinstance(value, Message) else value:
                yield from within(part)


class Steps:
    """Only operators that mean the same in every opset from 7."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *operands: Any, output: str = "", **attributes: int) -> str:
        inputs = [one if isinstance(one, str) else self._constant(one) for one in operands]
        output = output or uuid.uuid4().hex
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))  # type: ignore[arg-type]
        return output

    def _constant(self, values: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values), uuid.uuid4().hex))
        return self.constants[-1].name


def wrapped(
    model: ModelProto, inputs: Sequence[Input], columns: Sequence[Column], output: str, column: int
) -> bytes:
    """Changes `model`. Its values keep their names, and ours are `features` and the last."""
    before, after, start = Steps(), Steps(), 0
    taken = uuid.uuid4().hex
    for part in within(model.graph):
        _rename(part, "features", taken)
    for one in inputs:
        places = range(start, start := start + one.width)
        x = before.op("Gather", "features", places, axis=1)
        if one.kind == TensorProto.STRING:
            texts = [text for at in places for text in columns[at].categories]
            firsts = np.cumsum([0, *(len(columns[at].categories) for at in places[:-1])])
            codes = before.op("Add", before.op("Cast", x, to=TensorProto.INT64), firsts)
            x = before.op("Gather", np.array(texts, dtype=object), codes)
        else:
            x = before.op("Cast", x, to=one.kind)
        before.op("Reshape", x, one.shape, output=taken if one.name == "features" else one.name)

    rows = after.op("Gather", after.op("Shape", "features"), [0])
    x = after.op("Cast", taken if output == "features" else output, to=TensorProto.DOUBLE)
    x = after.op("Reshape", x, after.op("Concat", rows, [-1], axis=0))
    prediction = after.op("Gather", x, [column], axis=1)

    nodes, needed = [], {prediction}
    for node in reversed([*before.nodes, *model.graph.node, *after.nodes]):
        if needed.intersection(node.output):
            nodes.append(node)
            inner = (part for part in within(node) if isinstance(part, NodeProto))
            needed.update(name for part in inner for name in part.input if name)
    constants = [*before.constants, *model.graph.initializer, *after.constants]
    graph = helper.make_graph(
        nodes[::-1],
        "taurho",
        [helper.make_tensor_value_info("features", TensorProto.DOUBLE, ["rows", len(columns)])],
        [helper.make_tensor_value_info(prediction, TensorProto.DOUBLE, ["rows", 1])],
        [tensor for tensor in constants if tensor.name in needed],
    )
    opsets = {"": OPSET} | {
        "" if one.domain == "ai.onnx" else one.domain: one.version for one in model.opset_import
    }
    kept = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid(*opset) for opset in opsets.items()],
        ir_version=max(model.ir_version, IR_VERSION),
        functions=model.functions,
    )
    for part in within(kept):
        for remark in {"doc_string", "metadata_props"} & set(part.DESCRIPTOR.fields_by_name):
            part.ClearField(remark)
    serialised: bytes = kept.SerializeToString()
    return serialised


def _rename(part: Any, old: str, new: str) -> None:
    if isinstance(part, NodeProto):
        for names in part.input, part.output:
            names[:] = [new if name == old else name for name in names]
    elif getattr(part, "name", None) == old and part.DESCRIPTOR.name != "AttributeProto":
        part.name = new
