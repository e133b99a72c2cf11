"""/preference-studies."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from app.http.bodies import read_body
from app.http.jobs import IdempotencyKey, Wait, accepted
from app.http.openapi import request_body
from app.http.resources import resources_of
from app.http.views import Limit, Offset, refuse_query
from app.jobs.records import Job
from app.models.references import Name
from app.preferences import answers, person, service, studies
from app.preferences.design import MOST_ASKED
from app.preferences.identifiers import participant_id
from app.preferences.person import Person
from app.preferences.prior import Prior
from app.preferences.reading import StudyTable, read_questions
from app.preferences.schemas import (
    AnswerList,
    Chances,
    FitJob,
    ParticipantList,
    Question,
    Ranking,
    Receipt,
    StudyForm,
    StudyJson,
    StudyList,
    StudyRowsForm,
    StudyRowsJson,
    StudyView,
)

STUDIES = "/preference-studies"
STUDY = STUDIES + "/{study}"
PERSON = STUDY + "/participants/{participant:path}"
router = APIRouter(tags=["Preferences"])
asking = APIRouter(tags=["Preferences"])
"""Open to a study's key."""

StudyName = Annotated[Name, Path(examples=["demo-listening"])]
Who = Annotated[str, Path(description="Any id. A new one needs no set-up.", examples=["p1"])]
NEW = {"name": "tuning", "utility": "quadratic", "ranges": {"gain": [0, 30], "treble": [-6, 6]}}
PAIR = [{"question": 1, "item": item} for item in ("s1", "s2")]
ANSWERED = {"data": [row | {"participant": "p1", "chosen": at} for at, row in enumerate(PAIR)]}


@router.post(
    STUDIES,
    status_code=201,
    openapi_extra=request_body(StudyJson, StudyForm, example=NEW, form={"name": "tasting"}),
)
async def create_study(request: Request, response: Response) -> StudyView:
    """With a catalogue of items, a range for each feature, or neither."""
    body = await read_body(request, StudyJson, StudyForm, limit="max_table_mb")
    response.headers["Location"] = f"{STUDIES}/{body.name}"
    return await asyncio.to_thread(service.create, resources_of(request), body)


@router.get(STUDIES)
def list_studies(request: Request, limit: Limit = 100, offset: Offset = 0) -> StudyList:
    return StudyList(studies=studies.views(resources_of(request).store, limit=limit, offset=offset))


@router.get(STUDY)
def read_study(request: Request, study: StudyName) -> StudyView:
    return studies.view(resources_of(request).store, study)


@router.delete(STUDY, status_code=204)
def delete_study(request: Request, study: Name) -> None:
    """With its answers and its prior."""
    refuse_query(request, "One participant is at …/participants/{participant}.")
    studies.delete(resources_of(request).store, study)


@asking.post(
    STUDY + "/answers",
    openapi_extra=request_body(StudyRowsJson, StudyRowsForm, example=ANSWERED, form={}),
)
async def add_answers(request: Request, study: StudyName) -> Receipt:
    """A row for each alternative: `participant`, `question`, `chosen`, and `item` or features."""
    resources = resources_of(request)
    found = await asyncio.to_thread(studies.find, resources.store, study)
    body = await read_body(request, StudyRowsJson, StudyRowsForm, limit="max_table_mb")
    return await asyncio.to_thread(service.add_answers, resources, found, body)


@router.get(STUDY + "/answers")
def list_answers(
    request: Request,
    study: StudyName,
    participant: str | None = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> AnswerList:
    """Oldest first. `limit` and `offset` count answers, not rows."""
    store, who = resources_of(request).store, participant and participant_id(participant)
    found = studies.find(store, study)
    return service.as_table(answers.read(store, found, who, limit, offset), found)


@router.post(STUDY + "/fit", status_code=202, response_model=FitJob)
async def fit_study(
    request: Request,
    response: Response,
    study: StudyName,
    wait: Wait = 0,
    key: IdempotencyKey = None,
) -> Job:
    """Learn the population's prior from all answers so far, as a job under /transfer-jobs."""
    resources = resources_of(request)
    found = await asyncio.to_thread(studies.find, resources.store, study)
    job_id = await asyncio.to_thread(service.submit_fit, resources, found, key)
    return await accepted(request, response, job_id, wait)


@router.get(STUDY + "/prior")
def read_prior(request: Request, study: StudyName) -> Prior:
    """It holds no answer, and can be the `prior` of a study here or in another taurho."""
    return service.prior_of(studies.find(resources_of(request).store, study))


@router.get(STUDY + "/participants")
def list_participants(
    request: Request, study: StudyName, limit: Limit = 100, offset: Offset = 0
) -> ParticipantList:
    store = resources_of(request).store
    found = answers.participants(store, studies.find(store, study), limit, offset)
    return ParticipantList(participants=found)


@router.delete(PERSON, status_code=204)
def delete_participant(request: Request, study: Name, participant: str) -> None:
    """With their answers. The prior keeps their share until the next fit."""
    refuse_query(request, "It deletes all of a participant's answers.")
    store = resources_of(request).store
    answers.delete(store, studies.find(store, study), participant_id(participant))


def _person(request: Request, study: str, participant: str) -> Person:
    store = resources_of(request).store
    found = studies.find(store, study)
    return Person(found, answers.read(store, found, participant_id(participant)))


@asking.get(PERSON + "/next")
def next_question(
    request: Request,
    study: StudyName,
    participant: Who,
    alternatives: Annotated[int, Query(ge=2, le=MOST_ASKED)] = 2,
) -> Question:
    """The most informative question, and how sure the best alternative already is."""
    return _person(request, study, participant).next_question(alternatives)


@router.get(PERSON + "/ranking")
def rank(
    request: Request, study: StudyName, participant: Who, limit: Limit = 100, offset: Offset = 0
) -> Ranking:
    """Best first. In a study with ranges, the first is the best setting within them."""
    return _person(request, study, participant).ranking(limit, offset)


@router.post(
    PERSON + "/predict",
    openapi_extra=request_body(StudyRowsJson, StudyRowsForm, example={"data": PAIR}, form={}),
)
async def predict_choices(request: Request, study: StudyName, participant: Who) -> Chances:
    """A row for each alternative: `question`, and `item` or the features."""
    body = await read_body(request, StudyRowsJson, StudyRowsForm, limit="max_table_mb")
    resources = resources_of(request)

    def predict() -> Chances:
        found = studies.find(resources.store, study)
        table = StudyTable(body.data, body, found.design.features, resources.settings)
        given = answers.read(resources.store, found, participant_id(participant))
        chances = person.probabilities(found, given, *read_questions(table, found))
        return Chances(probabilities=chances.tolist())

    return await asyncio.to_thread(predict)
