"""The API."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.routing import BaseRoute
from starlette.types import ASGIApp

from app.access.first import ensure_key
from app.access.keyring import Keyring
from app.access.keys import Access
from app.admin.router import router as keys
from app.http import openapi, problems
from app.http.direct import Direct
from app.http.guard import DOCS_FILES, RequireKey
from app.http.health import router as health
from app.http.observe import Observe
from app.http.resources import Resources
from app.http.upkeep import keep_up
from app.jobs.children import Children
from app.jobs.queue import JobQueue
from app.models.cache import ModelCache
from app.models.served import ServedModels
from app.preferences.router import asking
from app.preferences.router import router as preferences
from app.serving.aliases import router as aliases
from app.serving.export import router as export
from app.serving.inference import inferring
from app.serving.inference import router as inference
from app.serving.router import batching, predicting
from app.serving.router import router as serving
from app.serving.watching import watch_remotes
from app.settings import Settings
from app.sources.router import router as sources
from app.storage.changes import Changes
from app.storage.migrate import open_store
from app.transfer.router import router as transfer
from app.web import files as page

DESCRIPTION = """Adapt someone else's regression model to a few new measurements, and serve it.

Press **Authorize** and paste the key that `taurho key` prints. The examples use the demo, which
`make run` and `docker compose up` include. `taurho example` writes files to try the uploads with.
[The page](./) does the same without JSON.
"""


# All that a key without full access can reach.
OPEN_TO: dict[Access, list[BaseRoute]] = {
    "predict": [*predicting.routes, *batching.routes, *inferring.routes, *inference.routes],
    "study": asking.routes,
}


def open_resources(settings: Settings, children: Children) -> Resources:
    store = open_store(settings)
    changes = Changes(store)
    keyring = Keyring(changes, ensure_key(settings))
    models, queue = ServedModels(changes, ModelCache(store, settings)), JobQueue(store, settings)
    return Resources(settings, store, changes, keyring, models, queue, children)


@asynccontextmanager
async def _in_background(resources: Resources) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(rounds(resources)) for rounds in (keep_up, watch_remotes)]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()


def create_api(resources: Resources) -> FastAPI:
    app = FastAPIOffline(
        title="taurho",
        version=version("taurho"),
        description=DESCRIPTION,
        lifespan=lambda app: _in_background(resources),
        redoc_url=None,
        static_url=DOCS_FILES,
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )
    app.state.resources = resources
    for router in (
        predicting,
        batching,
        serving,
        inferring,
        inference,
        aliases,
        export,
        sources,
        transfer,
        preferences,
        asking,
        keys,
        health,
    ):
        app.include_router(router)
    page.install(app)
    problems.install(app)
    openapi.install(app)
    return app


def create_app(resources: Resources) -> ASGIApp:
    direct = Direct(create_api(resources), [*predicting.routes, *inferring.routes])
    return Observe(RequireKey(direct, resources.keyring, OPEN_TO), problems.cut_short)
