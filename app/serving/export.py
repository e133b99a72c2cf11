"""GET /models/{ref}/export."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from app.errors import Invalid
from app.http.resources import resources_of
from app.http.views import Ref
from app.jobs.children import ChildDiedError
from app.models import catalogue
from app.models.references import Reference
from app.serving.replies import attachment

router = APIRouter(tags=["Models"])

MEDIA_TYPE = "application/octet-stream"
Allow = Annotated[bool, Query(description="Say that the file may hold training rows.")]


@router.get(
    "/models/{ref}/export", response_class=Response, responses={200: {"content": {MEDIA_TYPE: {}}}}
)
async def export_model(request: Request, ref: Ref, allow_training_data: Allow = False) -> Response:
    """The model with its sources, as one ONNX file."""
    resources = resources_of(request)
    exact = await asyncio.to_thread(catalogue.resolve, resources.store, Reference.parse(ref))
    arguments = resources.settings, str(exact), allow_training_data
    try:
        (content,) = await resources.children.call(
            "app.serving.exporting:export",
            *arguments,
            seconds=resources.settings.max_compile_seconds,
        )
    except (TimeoutError, ChildDiedError):
        limit = resources.settings.limit("max_compile_seconds")
        raise Invalid(
            "not_exportable", f"Writing {exact} ran out of memory, or past the seconds of {limit}."
        ) from None
    return Response(content, 200, attachment(exact, ".onnx"), MEDIA_TYPE)
