"""POST /source-models."""

from fastapi import APIRouter, Request, Response

from app.http.bodies import read_body
from app.http.openapi import request_body
from app.http.resources import resources_of
from app.http.views import ModelView
from app.settings import DEMO_MODULE
from app.sources import service
from app.sources.schemas import SourceFile, SourceJson

router = APIRouter(tags=["Sources"])

EXAMPLE = {
    "name": "formula",
    "callable": f"{DEMO_MODULE}:predict",
    "features": ["temperature", "pressure", "catalyst", "hours"],
}


@router.post(
    "/source-models",
    status_code=201,
    openapi_extra=request_body(SourceJson, SourceFile, example=EXAMPLE, form={"name": "partner"}),
)
async def register_source(request: Request, response: Response) -> ModelView:
    """Register a model file (choose multipart/form-data), or a callable or an endpoint (JSON).

    Only the file's prediction function is kept. Using a name again makes its next version.
    """
    resources = resources_of(request)
    body = await read_body(request, SourceJson, SourceFile, limit="max_model_mb")
    entry = await service.register(resources, body)
    response.headers["Location"] = f"/models/{entry.reference}"
    return ModelView.of(entry)
