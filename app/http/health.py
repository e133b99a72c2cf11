"""/health and /metrics."""

from fastapi import APIRouter, Request, Response

from app.http import metrics
from app.http.resources import resources_of

router = APIRouter(tags=["Health"])


@router.get("/health/live")
@router.get("/v2/health/live", include_in_schema=False)
async def live() -> dict[str, bool]:
    """The process answers."""
    return {"live": True}


@router.get("/health/ready")
@router.get("/v2/health/ready", include_in_schema=False)
def ready(request: Request) -> dict[str, bool]:
    """The database answers too."""
    resources_of(request).store.ping()
    return {"ready": True}


@router.get("/metrics", response_class=Response)
def read_metrics(request: Request) -> Response:
    """In Prometheus's text format, for all of this server's processes."""
    return Response(metrics.exposition(resources_of(request).store), media_type=metrics.MEDIA_TYPE)
