"""How each protocol writes rows and reads predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.methods.arrays import Matrix
from app.models.manifest import RemoteManifest, Tensor
from app.tables.columns import Column

Json = dict[str, Any]


@dataclass(frozen=True)
class Protocol:
    path: str
    """What its URL ends in."""
    request: Callable[[RemoteManifest, Matrix], Json]
    outputs: Callable[[Any], Json]
    """From a reply to its arrays by name. It may raise anything at a reply of another shape."""


def _cells(columns: Sequence[Column], rows: Matrix) -> Any:
    """An array of JSON values. Whole numbers stay floats, unless the column takes no others."""
    cells, filled = rows.astype(object), ~np.isnan(rows)
    for at, column in enumerate(columns):
        if column.type == "category":
            cells[filled[:, at], at] = [column.categories[int(c)] for c in rows[filled[:, at], at]]
        elif column.whole:
            cells[filled[:, at], at] = list(map(int, rows[filled[:, at], at]))
    cells[~filled] = None
    return cells


def _tensor(tensor: Tensor, cells: Any) -> Json:
    shape = [len(cells), *tensor.shape]
    sent = {"name": tensor.name, "datatype": tensor.datatype, "shape": shape}
    # Else MLServer leaves text as bytes, which equal no category.
    parameters = {"parameters": {"content_type": "str"}} if tensor.datatype == "BYTES" else {}
    cells = cells.astype(bool) if tensor.datatype == "BOOL" else cells
    return sent | parameters | {"data": cells.ravel().tolist()}


def _oip_request(manifest: RemoteManifest, rows: Matrix) -> Json:
    cells = _cells(manifest.columns, rows)
    if not manifest.by_column:
        return {"inputs": [_tensor(manifest.inputs[0], cells)]}
    inputs = [_tensor(*pair) for pair in zip(manifest.inputs, cells.T, strict=True)]
    return {"inputs": inputs, "parameters": {"content_type": "pd"}}


def _oip_outputs(reply: Any) -> Json:
    outputs = reply["outputs"]
    return {
        one["name"]: np.array(one["data"], object).reshape(one["shape"]).tolist() for one in outputs
    }


def _mlflow_request(manifest: RemoteManifest, rows: Matrix) -> Json:
    cells = _cells(manifest.columns, rows).tolist()
    return {"dataframe_split": {"columns": manifest.names, "data": cells}}


def _mlflow_outputs(reply: Any) -> Json:
    # Before 2.0 the reply was the bare list. A data frame comes as an object for each row.
    found = reply if isinstance(reply, list) else reply["predictions"]
    if isinstance(found, list) and isinstance(found[0], dict):
        return {name: [row[name] for row in found] for name in found[0]}
    return found if isinstance(found, dict) else {"predictions": found}


def _taurho_request(manifest: RemoteManifest, rows: Matrix) -> Json:
    data = {"columns": manifest.names, "rows": _cells(manifest.columns, rows).tolist()}
    # Only a model without names of its own takes `features` in another order.
    order = {} if manifest.by_column else {"features": manifest.names}
    return {"model": manifest.model, "data": data} | order


PROTOCOLS = {
    "oip": Protocol("/infer", _oip_request, _oip_outputs),
    "mlflow": Protocol("/invocations", _mlflow_request, _mlflow_outputs),
    "taurho": Protocol("/predict", _taurho_request, lambda r: {"predictions": r["predictions"]}),
}
