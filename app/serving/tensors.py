"""The tensors of the Open Inference Protocol, in JSON or in binary, as a table."""

import math
import struct
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt, SkipValidation

from app.errors import Invalid, quoted
from app.tables.json_rows import NamedRows
from app.tables.number_rows import NumberRows

DTYPES = {
    "BOOL": "?",
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
}
LENGTH = struct.Struct("<I")


class Parameters(BaseModel, allow_inf_nan=False):
    """Clients add others of their own, which are ignored."""

    binary_data_size: NonNegativeInt | None = None
    binary_data: bool | None = None
    binary_data_output: bool = False
    interval: float | str | None = Field(None, description="tritonclient can send it only as text.")


class Input(BaseModel):
    name: str
    shape: Annotated[list[NonNegativeInt], Field(min_length=1, max_length=2)]
    datatype: Literal[*DTYPES, "BYTES"]  # type: ignore[valid-type]
    parameters: Parameters | None = None
    data: SkipValidation[list[Any] | None] = None


class Output(BaseModel):
    name: str
    parameters: Parameters | None = None


class Inference(BaseModel):
    id: str | None = None
    parameters: Parameters | None = None
    inputs: Annotated[list[Input], Field(min_length=1, max_length=5000)]
    outputs: list[Output] | None = None


def _bad(tensor: Input, fault: str) -> Invalid:
    return Invalid("invalid_request", f"The input {quoted(tensor.name)} {fault}.")


def as_table(inputs: list[Input], binary: memoryview, columns: int) -> Any:
    """One input is the rows, in the model's order. Several are a named column each."""
    arrays = []
    for tensor in inputs:
        size = tensor.parameters.binary_data_size if tensor.parameters else None
        if size is not None and size > len(binary):
            raise _bad(tensor, "has fewer bytes than its `binary_data_size`")
        values = _from_json(tensor) if size is None else _from_bytes(tensor, binary[:size])
        if values.size != math.prod(tensor.shape) or not values.size:
            raise _bad(tensor, f"has {values.size} values, and the shape {tensor.shape}")
        arrays.append(values.reshape(tensor.shape[0], -1))
        binary = binary[size or 0 :]

    if len(inputs) == 1:
        is_one_row = len(inputs[0].shape) == 1 and columns > 1
        names, rows = None, arrays[0].T if is_one_row else arrays[0]
    else:
        for tensor, array in zip(inputs, arrays, strict=True):
            if array.shape != (len(arrays[0]), 1):
                raise _bad(tensor, "is one of several, so it must be a column as long as the first")
        names, rows = [tensor.name for tensor in inputs], np.hstack(arrays)
    if rows.dtype != object:
        return NumberRows(names, rows)
    return rows.tolist() if names is None else NamedRows(columns=names, rows=rows.tolist())


def _from_json(tensor: Input) -> NDArray[Any]:
    data: Any = tensor.data
    if isinstance(data, np.ndarray):
        return data
    if not isinstance(data, list):
        raise _bad(tensor, "has no `data`")
    if data and all(isinstance(row, list) for row in data):
        if len(set(map(len, data))) > 1:
            raise _bad(tensor, "has rows of different lengths")
        data = [value for row in data for value in row]
    is_plain = set(map(type, data)) <= {float, bool if tensor.datatype == "BOOL" else float}
    # Anything else is judged by the table's reader, as in any other JSON.
    return np.fromiter(data, float if is_plain else object, len(data))


def _from_bytes(tensor: Input, content: memoryview) -> NDArray[Any]:
    try:
        if tensor.datatype != "BYTES":
            return np.frombuffer(content, DTYPES[tensor.datatype]).astype(float)
        texts, at = [], 0
        while at < len(content):
            start = at + LENGTH.size
            at = start + LENGTH.unpack_from(content, at)[0]
            texts.append(str(content[start:at], "utf-8"))
        if at == len(content):
            return np.array(texts, dtype=object)
    except (ValueError, struct.error):
        pass
    raise _bad(tensor, f"has bytes that are no whole values of {tensor.datatype}")
