"""The Open Inference Protocol (v2), and the v1 call that KServe's client makes by default."""

from importlib.metadata import version as version_of
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from app.errors import Invalid, listed, quoted
from app.http.bodies import BYTES_A_CELL, parse_json, read_bytes, validated
from app.http.resources import resources_of
from app.http.rows import JsonRows, read_rows
from app.logs import request_id
from app.models.protocol import Loaded
from app.models.transferred import TransferredModel
from app.serving import replies, service
from app.serving.schemas import USUAL_LEVEL, PredictJson
from app.serving.tensors import DTYPES, Inference, Output, Parameters, as_table
from app.threads import by_size

router = APIRouter(tags=["Open Inference Protocol"])
inferring = APIRouter(tags=["Open Inference Protocol"])
"""Served by `Direct`."""

MODEL, VERSION = "/v2/models/{name}", "/v2/models/{name}/versions/{version}"
HEADER_LENGTH = "Inference-Header-Content-Length"
OF_SOURCES = {"predictions": "FP64", "imputed": "BOOL"}
OF_TRANSFERRED = OF_SOURCES | {"outside": "BOOL"}
OF_TRANSFERRED |= dict.fromkeys(("lower", "upper", "learner", "source"), "FP64")
NO_PARAMETERS, PREDICTIONS = Parameters(), [Output(name="predictions")]
EXAMPLE = {
    "inputs": [{"name": "features", "shape": [1, 4], "datatype": "FP64", "data": [90, 3, 2, 5]}]
}
BODY = {
    "requestBody": {
        "content": {"application/json": {"schema": {"type": "object"}, "example": EXAMPLE}}
    }
}


class Instances(BaseModel):
    instances: Any


async def _model(request: Request, name: str, version: str | None) -> Loaded:
    reference = name if version is None else f"{name}{':' if version.isdigit() else '@'}{version}"
    return await service.model_for(resources_of(request), reference)


def _outputs(loaded: Loaded) -> dict[str, str]:
    return OF_TRANSFERRED if isinstance(loaded.model, TransferredModel) else OF_SOURCES


@inferring.post(f"{MODEL}/infer", openapi_extra=BODY)
async def infer(request: Request, name: str) -> Response:
    """Predict from tensors, in JSON or in binary. `name` may be `lab@production`."""
    return await infer_version(request, name, None)


@inferring.post(f"{VERSION}/infer", include_in_schema=False)
async def infer_version(request: Request, name: str, version: str | None) -> Response:
    body, loaded = await read_bytes(request, "max_table_mb"), await _model(request, name, version)
    length = request.headers.get(HEADER_LENGTH, str(len(body)))
    if not (length.isascii() and length.isdigit()) or len(length) > 12:
        raise Invalid("invalid_request", f"{HEADER_LENGTH} is not a count of bytes.")
    settings = resources_of(request).settings

    def read() -> tuple[Inference, Any]:
        # tritonclient leaves the last call's length in the headers that it was given.
        head = body[: int(length)]
        call = validated(
            Inference, parse_json(request, head if b'"binary_data_size"' in head else body)
        )
        data = as_table(call.inputs, memoryview(body)[int(length) :], len(loaded.manifest.columns))
        return call, read_rows(validated(JsonRows, {"data": data}), loaded.manifest, settings)

    call, table = await by_size(len(body) / BYTES_A_CELL, read)
    options, wanted = call.parameters or NO_PARAMETERS, call.outputs or PREDICTIONS
    names, known = {output.name for output in wanted}, _outputs(loaded)
    if unknown := sorted(names - known.keys()):
        raise Invalid(
            "invalid_request",
            f"There is no output {quoted(unknown[0])}, only {listed(list(known))}.",
        )
    level = _level(options) if names & {"lower", "upper"} else None
    found = await service.answer(loaded, table, level, explain=bool(names & {"learner", "source"}))
    return _reply(found, call, wanted, known)


def _level(options: Parameters) -> float:
    try:
        level = USUAL_LEVEL if options.interval is None else float(options.interval)
    except ValueError:
        level = 0
    if not 0 < level < 1:
        raise Invalid("invalid_request", "The parameter `interval` lies between 0 and 1.")
    return level


def _reply(
    found: service.Answer, call: Inference, wanted: list[Output], known: dict[str, str]
) -> Response:
    count, outputs, parts = len(found.arrays["predictions"]), [], []
    for output in {output.name: output for output in wanted}.values():
        if (values := found.arrays.get(output.name)) is None:
            values = np.zeros(count, dtype=bool)  # No row was imputed.
        tensor: dict[str, Any] = {
            "name": output.name,
            "datatype": known[output.name],
            "shape": [count, 1],
        }
        in_binary = (output.parameters or NO_PARAMETERS).binary_data
        if (
            (call.parameters or NO_PARAMETERS).binary_data_output
            if in_binary is None
            else in_binary
        ):
            parts.append(values.astype(DTYPES[known[output.name]], copy=False).tobytes())
            outputs.append(tensor | {"parameters": {"binary_data_size": len(parts[-1])}})
        else:
            outputs.append(tensor | {"data": values})
    fields = {"model_name": found.model.name, "model_version": str(found.model.version)}
    fields |= {"id": call.id or request_id.get() or ""}
    warnings = {"parameters": {"warnings": " ".join(found.warnings)}} if found.warnings else {}
    head = replies.to_json({**fields, **warnings, "outputs": outputs})
    if not parts:
        return Response(head, media_type="application/json")
    headers = {HEADER_LENGTH: str(len(head))}
    return Response(b"".join([head, *parts]), 200, headers, "application/octet-stream")


@router.get(MODEL)
@router.get(VERSION, include_in_schema=False)
async def model_metadata(request: Request, name: str, version: str | None = None) -> dict[str, Any]:
    """A model of numbers is one matrix. One with categories has an input for each column."""
    loaded = await _model(request, name, version)
    columns = loaded.manifest.columns
    inputs = [{"name": "features", "datatype": "FP64", "shape": [-1, len(columns)]}]
    if loaded.manifest.named and any(column.type == "category" for column in columns):
        inputs = [
            {
                "name": c.name,
                "datatype": "FP64" if c.type == "number" else "BYTES",
                "shape": [-1, 1],
            }
            for c in columns
        ]
    return {
        "name": loaded.reference.name,
        "versions": [str(loaded.reference.version)],
        "platform": "taurho",
        "inputs": inputs,
        "outputs": [
            {"name": n, "datatype": t, "shape": [-1, 1]} for n, t in _outputs(loaded).items()
        ],
    }


@router.get(f"{MODEL}/ready")
@router.get(f"{VERSION}/ready", include_in_schema=False)
@router.get("/v1/models/{name}", include_in_schema=False)
async def model_ready(request: Request, name: str, version: str | None = None) -> dict[str, Any]:
    """Loads the model, so that its first prediction does not wait."""
    loaded = await _model(request, name, version)
    if isinstance(loaded.model, TransferredModel) and loaded.model.watch:
        await loaded.model.watch.require_unchanged()
    return {"name": loaded.reference.name, "ready": True}


@router.get("/v2")
async def server_metadata() -> dict[str, Any]:
    return {"name": "taurho", "version": version_of("taurho"), "extensions": ["binary_tensor_data"]}


@inferring.post("/v1/models/{name}:predict", include_in_schema=False)
async def predict_v1(request: Request, name: str) -> Response:
    body = await read_bytes(request, "max_table_mb")

    def read() -> PredictJson:
        rows = validated(Instances, parse_json(request, body)).instances
        return validated(PredictJson, {"model": name, "data": rows})

    call = await by_size(len(body) / BYTES_A_CELL, read)
    return replies.prediction(await service.predict(resources_of(request), call))
