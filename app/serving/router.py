"""/predict and /models."""

from typing import Annotated

from fastapi import APIRouter, Path, Request

from app.errors import Invalid
from app.http.bodies import read_body
from app.http.openapi import request_body
from app.http.resources import resources_of
from app.http.views import Limit, ModelView, Offset
from app.models import catalogue
from app.models.references import Name, Reference
from app.serving import service
from app.serving.schemas import ModelDetail, ModelList, PredictForm, Prediction, PredictJson

router = APIRouter(tags=["Models"])

Ref = Annotated[str, Path(description="`name` or `name:version`.")]
FORM = {"model": "demo-lab", "interval": 0.9}
EXAMPLE = FORM | {"data": [{"temperature": 90, "pressure": 3, "catalyst": 2, "hours": 5}]}


@router.post(
    "/predict",
    response_model_exclude_none=True,
    openapi_extra=request_body(PredictJson, PredictForm, example=EXAMPLE, form=FORM),
)
async def predict(request: Request) -> Prediction:
    """Predict with a source or a transferred model, for rows sent as JSON or as a CSV file."""
    body = await read_body(request, PredictJson, PredictForm, limit="max_table_mb")
    return await service.predict(resources_of(request), body)


@router.get("/models")
def list_models(
    request: Request, name: Name | None = None, limit: Limit = 100, offset: Offset = 0
) -> ModelList:
    """Every version of every model, by name and then newest first."""
    entries = catalogue.entries(resources_of(request).store, name=name, limit=limit, offset=offset)
    return ModelList(models=[ModelView.of(entry) for entry in entries])


@router.get("/models/{ref}")
def read_model(request: Request, ref: Ref) -> ModelDetail:
    store = resources_of(request).store
    entry = catalogue.find(store, Reference.parse(ref))
    return ModelDetail.of(entry, report=catalogue.report(store, entry.reference))


@router.delete("/models/{ref}", status_code=204)
def delete_model(request: Request, ref: Ref) -> None:
    """Delete `name:version`, or every version of `name`, with the labelled rows that it holds."""
    # Ignoring `?version=1` would delete more than was meant.
    if request.query_params:
        raise Invalid("invalid_request", "This call takes no query. One version is `name:version`.")
    catalogue.delete(resources_of(request).store, Reference.parse(ref))
