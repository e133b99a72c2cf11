"""Starting a study, and accepting its answers and its fits."""

import secrets

from pydantic import BaseModel

from app.errors import Invalid, NotFound, listed, quoted
from app.http.bodies import validated
from app.http.resources import Resources
from app.jobs import records
from app.jobs.records import Idempotency
from app.preferences import answers, studies
from app.preferences.design import CHOSEN, ITEM, PARTICIPANT, QUESTION, Design
from app.preferences.prior import Prior
from app.preferences.reading import StudyTable, read_answers, read_catalogue
from app.preferences.schemas import (
    AnswerList,
    Features,
    Receipt,
    StudyForm,
    StudyJson,
    StudyRowsForm,
    StudyRowsJson,
    StudyView,
)
from app.preferences.study import Study
from app.storage.store import Store


class FitPlan(BaseModel):
    """The job reads the answers itself, so that no copy outlives a deleted participant."""

    study: str
    name: str


class _Named(BaseModel):
    features: Features


def create(resources: Resources, request: StudyJson | StudyForm) -> StudyView:
    store, settings, catalogue = resources.store, resources.settings, None
    prior = _prior(store, request.prior)
    design = _design(request, prior)
    if request.items is not None:
        table = StudyTable(request.items, request, design.features, settings)
        catalogue = read_catalogue(table, settings)
    study = Study(secrets.token_hex(8), request.name, design, catalogue, prior, None)
    if prior and study.alternatives is not None:
        prior.require_like(study.alternatives)
    studies.create(store, study)
    return studies.view(store, request.name)


def _prior(store: Store, given: str | Prior | None) -> Prior | None:
    if isinstance(given, str):
        try:
            return prior_of(studies.find(store, given))
        except NotFound as absent:
            raise Invalid("invalid_prior", f"`prior`: {absent.detail}") from None
    if given:
        given.check()
    return given


def prior_of(study: Study) -> Prior:
    if study.prior is None:
        raise NotFound("no_prior", f"The study {quoted(study.name)} has not been fitted yet.")
    return study.prior


def _design(request: StudyJson | StudyForm, prior: Prior | None) -> Design:
    if request.ranges and request.items is not None:
        raise Invalid("invalid_request", "A study has `items` or `ranges`, and not both.")
    given = {
        "prior": prior and prior.features,
        "features": request.features,
        "ranges": list(request.ranges),
    }
    if not (named := {field: names for field, names in given.items() if names}):
        raise Invalid("features_needed", "Give `features`: the names of what is compared.")
    (first, features), *others = named.items()
    for field, names in others:
        if odd := sorted(set(names) ^ set(features)):
            raise Invalid("features_mismatch", f"`{field}` and `{first}` differ in {listed(odd)}.")
    utility = prior.utility if prior else request.utility or "linear"
    if request.utility not in (None, utility):
        raise Invalid("invalid_prior", f"The prior's utility is {utility}. Leave `utility` out.")
    features = validated(_Named, {"features": features}).features
    return Design(features=features, utility=utility, ranges=request.ranges or None)


def add_answers(
    resources: Resources, study: Study, request: StudyRowsJson | StudyRowsForm
) -> Receipt:
    table = StudyTable(request.data, request, study.design.features, resources.settings)
    return answers.add(resources.store, study, read_answers(table, study), resources.settings)


def as_table(given: list[answers.Answer], study: Study) -> AnswerList:
    return AnswerList(
        data=[
            {PARTICIPANT: answer.participant, QUESTION: answer.question}
            | ({ITEM: answer.items[at]} if answer.items else {})
            | dict(zip(study.design.features, row, strict=True))
            | {CHOSEN: int(at == answer.chosen)}
            for answer in given
            for at, row in enumerate(answer.rows(study).tolist())
        ]
    )


def require_people(count: int) -> None:
    if count < 2:
        raise Invalid(
            "too_few_participants",
            f"A fit needs answers from 2 participants, and the study has {count}. Until then, "
            "it works without one.",
        )


def submit_fit(resources: Resources, study: Study, key: str | None = None) -> str:
    idempotency = Idempotency(key, f"fit {study.id}") if key else None
    if idempotency and (first := records.accepted_before(resources.store, idempotency)):
        return first
    require_people(len(answers.participants(resources.store, study, limit=2)))
    plan = FitPlan(study=study.id, name=study.name)
    return resources.queue.submit(
        kind="preferences", name=study.name, plan=plan, idempotency=idempotency
    )
