"""Putting the demo's models and study in the store, by the same path as a user's."""

import logging

from app.access import caller
from app.access.keys import FIRST_KEY
from app.demo import listeners
from app.errors import Conflict, NotFound
from app.http.resources import Resources
from app.models import catalogue
from app.models.references import Reference
from app.preferences import studies
from app.preferences.schemas import StudyJson, StudyRowsJson
from app.preferences.service import add_answers, create, submit_fit
from app.sources.schemas import SourceFile
from app.sources.service import register
from app.transfer.schemas import TransferForm
from app.transfer.service import submit

log = logging.getLogger(__name__)

SOURCE, MODEL, STUDY = "demo-partner", "demo-lab", "demo-listening"
SECONDS = 60


async def seed(resources: Resources) -> None:
    """Called before the API listens, so it may block."""
    caller.current.set(FIRST_KEY)
    for job_id in [*_study(resources), *await _model(resources)]:
        if (job := await resources.queue.wait(job_id, SECONDS)).status != "succeeded":
            log.warning("The demo's job is %s. Is a worker running?", job.status)
            return


async def _model(resources: Resources) -> list[str]:
    if _exists(resources, MODEL):
        return []
    model, lab, _ = await resources.children.call("app.demo.files:make", seconds=SECONDS)
    if not _exists(resources, SOURCE):
        await register(resources, SourceFile(name=SOURCE, file=model))
    return [submit(resources, TransferForm(name=MODEL, sources=[SOURCE], file=lab, target="yield"))]


def _study(resources: Resources) -> list[str]:
    items, answers = listeners.make()
    features = list(listeners.FEATURES)
    try:
        create(
            resources, StudyJson(name=STUDY, features=features, utility="quadratic", items=items)
        )
    except Conflict:
        return []
    study = studies.find(resources.store, STUDY)
    add_answers(resources, study, StudyRowsJson(data=answers))
    return [submit_fit(resources, study)]


def _exists(resources: Resources, name: str) -> bool:
    try:
        catalogue.resolve(resources.store, Reference(name))
    except NotFound:
        return False
    return True
