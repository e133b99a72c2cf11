"""ONNX files from anywhere. The graph is kept, between steps that give it our input and output."""

import math
from itertools import islice
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper

from app.compile.compiled import (
    PROPERTY,
    Compiled,
    Description,
    Load,
    Wishes,
    not_a_regressor,
    stand_in_names,
    unsupported,
)
from app.compile.formats.onnx_wrapping import Input, within, wrapped
from app.compile.source import BATCH_NUMBERS
from app.errors import Invalid, quoted
from app.methods.arrays import Matrix
from app.outputs import choose_output
from app.tables.columns import Column, trial_rows

FLOATS = TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16
INTEGERS = TensorProto.INT64, TensorProto.INT32
TRIAL_ROWS = 7
# In float32, a sum depends on its batch.
TOLERANCE = 1e-4
FATAL = 4


def open_file(content: bytes) -> ModelProto:
    try:
        return onnx.load_model_from_string(content)
    except DecodeError as error:
        raise Invalid("corrupt_model", "The ONNX file is damaged. Export it again.") from error


def compile_file(model: ModelProto, wishes: Wishes, load: Load) -> Compiled:
    properties = {one.key: one.value for one in model.metadata_props}
    own = Description.model_validate_json(properties[PROPERTY]) if PROPERTY in properties else None
    holder = _inspect(model) or (
        f"The exported {quoted(own.model)}" if own and own.holds_rows else None
    )
    notes = wishes.check_privacy(holder)
    inputs = _inputs(model.graph, wishes)
    named = len(inputs) > 1 and all(one.width == 1 for one in inputs)
    columns, named = (own.columns, own.named) if own else (_columns(inputs, named, wishes), named)
    rows = trial_rows(columns, TRIAL_ROWS)
    name, column = choose_output(_output_widths(model, inputs, columns, rows), wishes.output)
    graph = wrapped(model, inputs, columns, name, column)

    singly = load(graph, 1)
    if not _agree(first := singly(rows), singly(rows)):
        raise unsupported("A graph whose answers are random, as in training mode,")
    batch_rows = 1
    if all(one.takes_batches for one in inputs):
        # Some graphs are declared for batches, but fail on one or mix its rows.
        try:
            batch_rows = max(1, min(own.batch_rows if own else 1000, BATCH_NUMBERS // len(columns)))
            batch_rows = batch_rows if _agree(first, load(graph, TRIAL_ROWS)(rows)) else 1
        except (Invalid, ValueError):
            batch_rows = 1
    origin = f"ONNX from {model.producer_name[:80] or 'an unnamed program'}"
    origin = f"{own.model[:80]}, exported from taurho" if own else origin
    return Compiled(
        graph, columns, named, origin, batch_rows, notes, holds_rows=bool(holder), foreign=True
    )


def _agree(one: Any, other: Any) -> bool:
    size = np.abs(np.nan_to_num(one, posinf=0, neginf=0)).max()
    return bool(np.allclose(one, other, rtol=0, atol=TOLERANCE * size, equal_nan=True))


def _inspect(model: ModelProto) -> str | None:
    """Refuses what cannot be served. Gives the operator that holds training rows, if one does."""
    parts = list(within(model))
    kinds = {part.op_type for part in parts if isinstance(part, NodeProto)}
    if any(
        isinstance(part, TensorProto) and (part.data_location or part.external_data)
        for part in parts
    ):
        raise Invalid(
            "unsupported_model",
            "The graph keeps its weights in another file. Make one file of the two, with "
            "onnx.save(onnx.load('model.onnx'), 'whole.onnx').",
        )
    if any(kind.endswith("Classifier") or kind == "ZipMap" for kind in kinds):
        raise not_a_regressor("The ONNX model")
    if "Loop" in kinds:
        raise unsupported("A graph with a Loop, which might never end,")
    if any(isinstance(part, onnx.SparseTensorProto) for part in parts):
        raise unsupported("A graph with a sparse tensor, which might unpack to any size,")
    # skl2onnx scans over the training rows of neighbours and of Gaussian processes.
    holders = {"SVMRegressor", "CDist", *(["Scan"] if model.producer_name == "skl2onnx" else [])}
    return next((f"The operator {kind}" for kind in sorted(kinds & holders)), None)


def _inputs(graph: GraphProto, wishes: Wishes) -> list[Input]:
    weights = {tensor.name for tensor in graph.initializer}
    given = [one for one in graph.input if one.name not in weights]
    inputs = []
    for one in given:
        tensor = one.type.tensor_type
        if tensor.elem_type not in (*FLOATS, *INTEGERS, TensorProto.STRING):
            raise unsupported(f"The type of the input {quoted(one.name)}")
        sizes = [max(axis.dim_value, 0) for axis in tensor.shape.dim]
        batch, *shape = (
            sizes if tensor.HasField("shape") and sizes else [0, 0 if len(given) == 1 else 1]
        )
        if not shape and batch > 1 and len(given) == 1:
            inputs.append(Input(one.name, tensor.elem_type, [batch], takes_batches=False))
            continue
        if batch > 1:
            raise unsupported(f"A fixed batch of {batch} rows, unlike an open one or one of 1,")
        if shape.count(0) == 1 and len(given) == 1 and wishes.features:
            shape[shape.index(0)] = len(wishes.features) // math.prod(filter(None, shape))
        if 0 in shape:
            raise Invalid(
                "features_needed",
                f"The input {quoted(one.name)} does not say how many columns it has. "
                "Give `features`: their names, in order.",
            )
        inputs.append(Input(one.name, tensor.elem_type, [-1, *shape], takes_batches=not batch))
    if not inputs:
        raise Invalid("corrupt_model", "The ONNX graph has no input. Export it again.")
    return inputs


def _columns(inputs: list[Input], named: bool, wishes: Wishes) -> list[Column]:
    kinds = [one.kind for one in inputs for _ in range(one.width)]
    names = [one.name for one in inputs] if named else stand_in_names(len(kinds))
    if not named and wishes.features and len(wishes.features) == len(kinds):
        names = wishes.features
    columns = []
    for name, kind in zip(names, kinds, strict=True):
        if kind != TensorProto.STRING:
            levels = list(map(float, wishes.categories.get(name, []))) or None
            columns.append(Column(name=name, whole=kind in INTEGERS, levels=levels))
        elif name in wishes.categories:
            columns.append(Column(name=name, type="category", categories=wishes.categories[name]))
        else:
            raise Invalid(
                "categories_needed",
                f"The input {quoted(name)} takes text. List its values in `categories`.",
            )
    return columns


def _output_widths(
    model: ModelProto, inputs: list[Input], columns: list[Column], rows: Matrix
) -> dict[str, int]:
    """Found by running it, since declared shapes are often absent or wrong."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = FATAL, 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )
    feed, pairs = {}, iter(zip(columns, rows[0], strict=True))
    for one in inputs:
        is_text = one.kind == TensorProto.STRING
        cells = [c.categories[int(v)] if is_text else v for c, v in islice(pairs, one.width)]
        dtype = helper.tensor_dtype_to_np_dtype(one.kind)
        feed[one.name] = np.array(cells, dtype).reshape(one.shape)
    try:
        found = zip(model.graph.output, session.run(None, feed), strict=True)
    except Exception as error:
        if "Unknown Category" not in str(error):
            raise
        raise Invalid(
            "categories_needed",
            "The graph takes only certain values in some column. List those of each such column "
            "in `categories`, even if they are numbers.",
        ) from error
    widths = {o.name: v.size for o, v in found if isinstance(v, np.ndarray) and v.dtype.kind == "f"}
    if not widths:
        raise not_a_regressor("The ONNX model gives no real numbers, so it")
    return widths
