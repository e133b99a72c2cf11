"""JSON replies that hold large arrays."""

from typing import Any

import orjson
from fastapi import Response

from app.models.references import Reference
from app.serving.service import Answer


def to_json(values: dict[str, Any]) -> bytes:
    """Arrays are written as they are, with no Python object for each number."""
    return orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY, default=lambda a: a.tolist())


def attachment(model: Reference, ending: str) -> dict[str, str]:
    """The headers of a file. A model's name needs no escaping."""
    disposition = f'attachment; filename="{model.name}-{model.version}{ending}"'
    return {"Taurho-Model": str(model), "Content-Disposition": disposition}


def prediction(found: Answer) -> Response:
    fields: dict[str, Any] = {"model": str(found.model), **found.arrays}
    if found.warnings:
        fields["warnings"] = found.warnings
    if found.rho is not None:
        fields["rho"] = found.rho
    return Response(to_json(fields), media_type="application/json")
