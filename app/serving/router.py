"""/predict and /models."""

import asyncio

from fastapi import APIRouter, Request, Response

from app.errors import Invalid
from app.http.bodies import read_body, read_form
from app.http.openapi import request_body
from app.http.resources import resources_of
from app.http.rows import FormRows, JsonRows
from app.http.views import Limit, ModelView, Offset, Ref, refuse_query
from app.models import aliases, catalogue
from app.models.references import Name, Reference
from app.serving import batch, replies, scores, service, suggestions
from app.serving.components import components_of
from app.serving.held_out import held_out
from app.serving.schemas import (
    BatchForm,
    Components,
    HeldOut,
    ModelDetail,
    ModelList,
    PredictForm,
    Prediction,
    PredictJson,
    Score,
    ScoreForm,
    ScoreJson,
    ScoreList,
    SuggestForm,
    Suggestions,
    SuggestJson,
)
from app.storage.changes import settled

router = APIRouter(tags=["Models"])
predicting = APIRouter(tags=["Models"])
"""Served by `Direct`."""
batching = APIRouter(tags=["Models"])

FORM = {"model": "demo-lab", "interval": 0.9}
ROW = {"temperature": 90, "pressure": 3, "catalyst": 2, "hours": 5}
EXAMPLE = FORM | {"data": [ROW]}
CANDIDATES = {"data": [ROW | {"temperature": degrees} for degrees in (60, 90, 120)], "count": 2}
MEASURED = {"data": [ROW | {"yield": 74.2}]}


@predicting.post(
    "/predict",
    response_model=Prediction,
    openapi_extra=request_body(PredictJson, PredictForm, example=EXAMPLE, form=FORM),
)
async def predict(request: Request) -> Response:
    """Predict with a source or a transferred model, for rows sent as JSON or as a file."""
    body = await read_body(request, PredictJson, PredictForm, limit="max_table_mb")
    return replies.prediction(await service.predict(resources_of(request), body))


@batching.post(
    "/predict/table",
    response_class=Response,
    responses={200: {"content": {kind: {} for kind in batch.MEDIA_TYPES.values()}}},
    openapi_extra=request_body(None, BatchForm, example={}, form=FORM),
)
async def predict_table(request: Request) -> Response:
    """Give a file's table back, with each row's prediction, interval and flags beside it."""
    async with read_form(request, BatchForm, "max_batch_mb") as body:
        return await batch.score_file(resources_of(request), body)


@router.post(
    "/models/{ref}/suggestions",
    openapi_extra=request_body(SuggestJson, SuggestForm, example=CANDIDATES, form={"count": 2}),
)
async def suggest(request: Request, ref: Ref) -> Suggestions:
    """Choose which of these candidate rows to measure next."""
    body = await read_body(request, SuggestJson, SuggestForm, limit="max_table_mb")
    return await suggestions.suggest(resources_of(request), ref, body)


@router.post(
    "/models/{ref}/components",
    response_model=Components,
    openapi_extra=request_body(JsonRows, FormRows, example={"data": [ROW]}, form={}),
)
async def components(request: Request, ref: Ref) -> Response:
    """The transfer components (TCA) of these rows, for a model made from summaries."""
    body = await read_body(request, JsonRows, FormRows, limit="max_table_mb")
    model, found = await asyncio.to_thread(components_of, resources_of(request), ref, body)
    reply = replies.to_json({"model": str(model), "components": found})
    return Response(reply, media_type="application/json")


@router.post(
    "/models/{ref}/scores",
    status_code=201,
    openapi_extra=request_body(ScoreJson, ScoreForm, example=MEASURED, form={"target": "yield"}),
)
async def score(request: Request, ref: Ref) -> Score:
    """Score a model on labelled rows. The figures are kept, and the rows are not."""
    body = await read_body(request, ScoreJson, ScoreForm, limit="max_table_mb")
    return await scores.score(resources_of(request), ref, body)


@router.get("/models/{ref}/held-out")
async def read_held_out(request: Request, ref: Ref, limit: Limit = 1000) -> HeldOut:
    """A transferred model's labelled values, each beside its prediction while it was held out."""
    loaded = await service.model_for(resources_of(request), ref)
    return await asyncio.to_thread(held_out, loaded, limit)


@router.get("/models/{ref}/scores")
def list_scores(request: Request, ref: Ref, limit: Limit = 100, offset: Offset = 0) -> ScoreList:
    """Those of `name:version`, or of every version of `name`, newest first."""
    store, reference = resources_of(request).store, Reference.parse(ref)
    return ScoreList(scores=scores.history(store, reference, limit=limit, offset=offset))


@router.get("/models")
def list_models(
    request: Request, name: Name | None = None, limit: Limit = 100, offset: Offset = 0
) -> ModelList:
    """Every version of every model, by name and then newest first."""
    store = resources_of(request).store
    entries = catalogue.entries(store, name=name, limit=limit, offset=offset)
    named = aliases.by_version(store, {entry.reference.name for entry in entries})
    return ModelList(models=[ModelView.of(one, aliases=named[one.reference]) for one in entries])


@router.get("/models/{ref}")
def read_model(request: Request, ref: Ref) -> ModelDetail:
    resources = resources_of(request)
    entry = catalogue.find(resources.store, Reference.parse(ref))
    lineage = catalogue.lineage(resources.store, entry.manifest)
    watches = map(
        resources.models.cache.watches.get, [entry.reference, *map(Reference.parse, lineage)]
    )
    return ModelDetail.of(
        entry,
        aliases=aliases.by_version(resources.store, [entry.reference.name])[entry.reference],
        lineage=lineage,
        columns=entry.manifest.columns,
        rename=entry.manifest.rename,
        stopped=next((watch.stopped for watch in watches if watch and watch.stopped), None),
        report=catalogue.report(resources.store, entry.reference),
    )


@router.delete("/models/{ref}", status_code=204)
async def delete_model(request: Request, ref: Ref) -> None:
    """Delete `name:version`, or every version of `name`, with the labelled rows that it holds."""
    refuse_query(request, "One version is `name:version`.")
    if (reference := Reference.parse(ref)).alias:
        raise Invalid("invalid_request", "An alias is removed at /models/{name}/aliases/{alias}.")
    await settled(catalogue.delete, resources_of(request).store, reference)
