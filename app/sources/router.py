"""POST /source-models."""

import asyncio

from fastapi import APIRouter, Request, Response

from app.http.bodies import read_body
from app.http.openapi import request_body
from app.http.resources import resources_of
from app.http.views import ModelView
from app.settings import DEMO_MODULE
from app.sources import service
from app.sources.schemas import SourceCallable, SourceFile

router = APIRouter(tags=["Sources"])

EXAMPLE = {
    "name": "formula",
    "callable": f"{DEMO_MODULE}:predict",
    "features": ["temperature", "pressure", "catalyst", "hours"],
}


@router.post(
    "/source-models",
    status_code=201,
    openapi_extra=request_body(
        SourceCallable, SourceFile, example=EXAMPLE, form={"name": "partner"}
    ),
)
async def register_source(request: Request, response: Response) -> ModelView:
    """Register a scikit-learn file (choose multipart/form-data) or a Python callable (JSON).

    Only the file's prediction function is kept. Using a name again makes its next version.
    """
    resources = resources_of(request)
    body = await read_body(request, SourceCallable, SourceFile, limit="max_model_mb")
    if isinstance(body, SourceFile):
        entry = await service.register_file(resources, body)
    else:
        entry = await asyncio.to_thread(service.register_callable, resources, body)
    response.headers["Location"] = f"/models/{entry.reference}"
    return ModelView.of(entry)
