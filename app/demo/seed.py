"""Putting the demo's models in the store, by the same path as a user's."""

import logging

from app.errors import NotFound
from app.http.resources import Resources
from app.models import catalogue
from app.models.references import Reference
from app.sources.schemas import SourceFile
from app.sources.service import register
from app.transfer.schemas import TransferForm
from app.transfer.service import submit

log = logging.getLogger(__name__)

SOURCE, MODEL = "demo-partner", "demo-lab"
SECONDS = 60


async def seed(resources: Resources) -> None:
    """Called before the API listens, so it may block."""
    if _exists(resources, MODEL):
        return
    model, lab, _ = await resources.children.call("app.demo.files:make", seconds=SECONDS)
    if not _exists(resources, SOURCE):
        await register(resources, SourceFile(name=SOURCE, file=model))
    request = TransferForm(name=MODEL, sources=[SOURCE], file=lab, target="yield")
    job = await resources.queue.wait(submit(resources, request), SECONDS)
    if job.status != "succeeded":
        log.warning("The demo's job is %s. Is a worker running?", job.status)


def _exists(resources: Resources, name: str) -> bool:
    try:
        catalogue.resolve(resources.store, Reference(name))
    except NotFound:
        return False
    return True
