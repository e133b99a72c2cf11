"""Finding out, by asking it, how a remote endpoint wants its rows."""

import base64
import json
import math
import re
from contextlib import suppress
from typing import Any

import httpx
from pydantic import BaseModel, ValidationError

from app.errors import Invalid, SourceFailed, listed, quoted
from app.methods.arrays import Matrix
from app.models.manifest import RemoteManifest, Tensor
from app.models.references import REFERENCE
from app.models.remote.endpoint import Address, Endpoint, Refused
from app.models.remote.model import RemoteModel
from app.models.remote.protocols import PROTOCOLS
from app.sources.schemas import SourceJson
from app.tables.columns import Column, names_of

Layout = dict[str, Any]
"""Fields of the manifest."""
BY_POSITION = "It is sent one matrix, so `features` must be in the order that it was fitted on."


class Metadata(BaseModel):
    """Here a tensor's shape begins with its rows."""

    inputs: list[Tensor] = []


def address_of(request: SourceJson) -> Address:
    """The URL may stop short of the protocol's last step. A password in it becomes a header."""
    try:
        url = httpx.URL(str(request.url).strip())
        is_valid = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 2**16
    except (httpx.InvalidURL, ValueError):
        is_valid = False
    if not is_valid:
        raise Invalid("invalid_url", "`url` is not a valid http:// or https:// address.")
    headers, ending = request.headers, PROTOCOLS[str(request.protocol)].path
    if url.userinfo:
        secret = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        headers = {"Authorization": f"Basic {secret}"} | headers
    url = url.copy_with(path=_path(url).rstrip("/").removesuffix(ending) + ending)
    return Address(url=str(url.copy_with(userinfo=b"", fragment=None)), headers=headers)


def _path(url: httpx.URL) -> str:
    return url.raw_path.decode().partition("?")[0]


async def discover(
    endpoint: Endpoint, request: SourceJson, columns: list[Column], rows: Matrix
) -> RemoteManifest:
    """The first layout in which it answers for these rows."""
    layouts: list[Layout] = [{"by_column": True}]
    if request.protocol == "oip":
        layouts = await _oip_layouts(endpoint, columns, request.batch_rows)
    elif request.protocol == "taurho":
        layouts.append({"by_column": False})
    refusals = []
    for layout in layouts:
        fields = request.model_dump(include={"protocol", "model", "output", "batch_rows"})
        origin = f"{endpoint.url.copy_with(query=None)} ({request.protocol})"
        manifest = RemoteManifest(**fields | {"columns": columns, "origin": origin} | layout)
        model, rows = RemoteModel(manifest, endpoint), rows[: manifest.batch_rows]
        try:
            reply = await model.ask(rows)
        except Refused as refusal:
            refusals.append(refusal)
        else:
            model.read(reply, len(rows))
            return manifest.model_copy(update=await _learnt(endpoint, manifest, reply))
    advice = "" if request.check else " If it takes no made-up rows, send a `check` table."
    raise SourceFailed("source_failed", f"{refusals[0].detail} Check `url` and `features`.{advice}")


async def _learnt(endpoint: Endpoint, manifest: RemoteManifest, reply: Any) -> Layout:
    if manifest.protocol == "mlflow":
        return {"columns": await _by_signature(endpoint, manifest.columns)}
    if manifest.protocol == "oip":
        return {"notes": [] if manifest.by_column else [BY_POSITION]}
    # It is held to the version that answered, so that the owner's next one changes nothing here.
    version = str(reply.get("model"))
    match = REFERENCE.fullmatch(version)
    if not match or not str(manifest.model).startswith(match[1]):
        raise endpoint.failure("did not say which version answered")
    return {"model": version, "origin": f"{version} at {manifest.origin}"}


async def _by_signature(endpoint: Endpoint, columns: list[Column]) -> list[Column]:
    """MLflow casts to its signature's types, silently cutting 1.5 to 1. A refusal tells them."""
    message = ""
    with suppress(ValueError, LookupError, TypeError):
        try:
            await endpoint.call({"dataframe_split": {"columns": ["?"], "data": [[1.0]]}})
        except Refused as refusal:
            message = str(json.loads(refusal.body)["message"])
    typed = []
    for column in columns:
        found = re.search(rf"{re.escape(repr(column.name))}: (\w+)|\[Tensor\('(\w+)", message)
        kind = found[1] or found[2] if found else "unknown"
        if found and (kind == "string") != bool(column.categories):
            raise _categories_needed(column, kind)
        levels = [0.0, 1.0] if kind == "boolean" else None
        typed.append(column.changed(whole=kind == "long" or "int" in kind, levels=levels))
    return typed


def _categories_needed(column: Column, kind: str) -> Invalid:
    return Invalid(
        "categories_needed",
        f"The endpoint takes {kind[:10]} for {quoted(column.name)}. "
        "`categories` must list the values of its columns of text, and of no others.",
    )


async def _oip_layouts(endpoint: Endpoint, columns: list[Column], batch_rows: int) -> list[Layout]:
    declared: list[Tensor] = []
    # Not every server has metadata.
    with suppress(Refused, ValidationError):
        url = endpoint.url.copy_with(path=_path(endpoint.url).removesuffix(PROTOCOLS["oip"].path))
        declared = Metadata.model_validate(await endpoint.call(url=url)).inputs
    if declared:
        return [_declared_layout(declared, columns, batch_rows)]
    each = [
        Tensor(name=c.name, datatype="BYTES" if c.categories else "FP64", shape=[]) for c in columns
    ]
    matrix = Tensor(name="input-0", datatype="FP64", shape=[len(columns)])
    layouts = [{"by_column": False, "inputs": [matrix]}, {"by_column": True, "inputs": each}]
    return layouts[any(column.categories for column in columns) :]


def _declared_layout(declared: list[Tensor], columns: list[Column], batch_rows: int) -> Layout:
    by_name, names = {tensor.name: tensor for tensor in declared}, names_of(columns)
    by_column = by_name.keys() == set(names)
    tensors = [by_name[name] for name in names] if by_column else declared
    width = 1 if by_column else len(columns)
    # An axis of any length takes what the others leave.
    shapes = [
        [size if size > 0 else width // abs(math.prod(t.shape[1:]) or 1) for size in t.shape[1:]]
        for t in tensors
    ]
    if (len(tensors) > 1 and not by_column) or any(math.prod(shape) != width for shape in shapes):
        inputs = [f"{tensor.name} {tensor.shape}" for tensor in declared]
        raise Invalid(
            "features_mismatch",
            f"The endpoint's inputs are {listed(inputs)}. `features` must be their names or, for "
            "one matrix, a name for each of its columns.",
        )
    typed = []
    for column, tensor in zip(columns, tensors * width, strict=True):
        if (tensor.datatype == "BYTES") != bool(column.categories):
            raise _categories_needed(column, tensor.datatype)
        levels = [0.0, 1.0] if tensor.datatype == "BOOL" else None
        typed.append(column.changed(whole="INT" in tensor.datatype, levels=levels))
    return {
        "columns": typed,
        "by_column": by_column,
        "inputs": [t.model_copy(update={"shape": s}) for t, s in zip(tensors, shapes, strict=True)],
        "batch_rows": 1 if any(t.shape[:1] == [1] for t in tensors) else batch_rows,
    }
