"""The API."""

from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Request
from fastapi.responses import RedirectResponse
from fastapi_offline import FastAPIOffline

from app.access.key import ensure_key
from app.http import openapi, problems
from app.http.guard import DOCS_FILES, RequireKey
from app.http.resources import Resources, resources_of
from app.jobs.children import Children
from app.jobs.queue import JobQueue
from app.models.cache import ModelCache
from app.serving.router import router as serving
from app.serving.watching import watching
from app.settings import Settings
from app.sources.router import router as sources
from app.storage.migrate import open_store
from app.transfer.router import router as transfer

DESCRIPTION = """Adapt someone else's regression model to a few new measurements, and serve it.

Press **Authorize** and paste the key that `taurho key` prints. The examples use the demo, which
`make run` and `docker compose up` include. `taurho example` writes files to try the uploads with.
"""

health = APIRouter(prefix="/health", tags=["Health"])


@health.get("/live")
async def live() -> dict[str, bool]:
    """The process answers."""
    return {"live": True}


@health.get("/ready")
def ready(request: Request) -> dict[str, bool]:
    """The database answers too."""
    resources_of(request).store.ping()
    return {"ready": True}


def open_resources(settings: Settings, children: Children) -> Resources:
    store = open_store(settings)
    models, queue = ModelCache(store, settings), JobQueue(store, settings)
    return Resources(settings, store, models, queue, children)


def create_app(resources: Resources) -> FastAPI:
    app = FastAPIOffline(
        title="taurho",
        version=version("taurho"),
        description=DESCRIPTION,
        lifespan=lambda app: watching(resources),
        redoc_url=None,
        static_url=DOCS_FILES,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
    app.state.resources = resources
    for router in sources, transfer, serving, health:
        app.include_router(router)
    app.add_api_route("/", lambda: RedirectResponse("docs"), include_in_schema=False)
    app.add_middleware(RequireKey, key=ensure_key(resources.settings))
    problems.install(app)
    openapi.complete(app.openapi())
    return app
