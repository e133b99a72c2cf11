"""The requests and replies of preference studies."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field
from pydantic_core import from_json

from app.errors import listed
from app.http.bodies import ColumnNames, File
from app.http.rows import FILE, TableRequest
from app.jobs.records import Job
from app.methods.choices.basis import Utility
from app.models.references import Name
from app.preferences.design import MOST_FEATURES, OWN_COLUMNS, Design, Range
from app.preferences.prior import Prior
from app.tables.headers import loosely
from app.tables.json_rows import JsonTable

CATALOGUE = "The catalogue: `item` and the features."


def _usable(features: list[str]) -> list[str]:
    if taken := [name for name in features if loosely(name) in ("", *OWN_COLUMNS)]:
        raise ValueError(f"A feature cannot be called {listed(taken)}")
    if len(features) > MOST_FEATURES or max(map(len, features)) > 200:
        raise ValueError(f"The limit is {MOST_FEATURES} names of 200 characters")
    return features


def _parsed(value: object) -> object:
    return from_json(value) if isinstance(value, bytes) else value


Features = Annotated[ColumnNames, AfterValidator(_usable)]


class StudyRequest(TableRequest):
    name: Name
    features: Features | None = Field(None, description="By default, those of `prior` or `ranges`.")
    utility: Utility | None = Field(None, description="By default that of `prior`, or `linear`.")
    ranges: dict[str, Range] = Field(
        {}, description="In place of a catalogue: each feature's [low, high] or [low, high, step]."
    )
    prior: Annotated[Name | Prior | None, BeforeValidator(_parsed)] = Field(
        None, description="A study whose prior this one starts from, or that prior as JSON."
    )


class StudyJson(StudyRequest):
    items: JsonTable | None = Field(None, description=CATALOGUE)


class StudyForm(StudyRequest):
    items: File | None = Field(None, alias="file", description=f"{CATALOGUE} {FILE}")


class StudyRowsJson(TableRequest):
    data: JsonTable


class StudyRowsForm(TableRequest):
    data: File = Field(alias="file", description=FILE)


class LogLoss(BaseModel):
    """The mean of −log(the probability that was given to the answer). Less is better."""

    answers: int
    population: float = Field(description="With a prior that was learnt from the other people.")
    flat: float = Field(description="With the person's own earlier answers alone.")
    pooled: float = Field(description="With one model for all the other people.")
    guess: float = Field(description="With equal chances.")


class Taste(BaseModel):
    feature: str
    mean: float = Field(description="The utility of one more unit, on average over people.")
    spread: float = Field(description="Of a new person's. With few people, much of it is doubt.")


class FitReport(BaseModel):
    participants: int
    answers: int
    held_out_participants: int
    log_loss: LogLoss = Field(description="Each held-out answer is predicted from earlier ones.")
    by_turn: list[LogLoss] = Field(
        description="For people's first answers, their second, and so on."
    )
    tastes: list[Taste] | None = Field(description="For a linear utility.")


class FitJob(Job):
    report: FitReport | dict[str, Any] | None


class StudyView(Design):
    name: str
    item_count: int | None
    participants: int
    answers: int
    inherited: bool = Field(description="Whether it started from another study's prior.")
    report: FitReport | dict[str, Any] | None = Field(description="That of its last fit.")
    fitted_at: datetime | None
    created_at: datetime


class StudyList(BaseModel):
    studies: list[StudyView]


class Receipt(BaseModel):
    stored: int = Field(description="How many answers were new.")
    repeated: int = Field(description="How many had been stored before.")
    participants: int


class AnswerList(BaseModel):
    data: list[dict[str, str | int | float]] = Field(description="As they can be sent again.")


class Participant(BaseModel):
    participant: str
    answers: int
    answered_at: datetime


class ParticipantList(BaseModel):
    participants: list[Participant]


class Ranked(BaseModel):
    item: str | None = Field(description="Null in a study with ranges.")
    setting: dict[str, float]
    utility: float = Field(description="In log odds against the average alternative.")
    spread: float = Field(description="The standard deviation of `utility`.")


class Best(Ranked):
    probability: float | None = Field(description="That no other item is better. Null for ranges.")
    near: float = Field(description="The probability that none would beat it over 60% of the time.")


class Question(BaseModel):
    question: int = Field(description="An id that the participant has not used.")
    items: list[str] | None = Field(description="Those to compare. Null in a study with ranges.")
    settings: list[dict[str, float]] = Field(description="Their features.")
    best: Best
    answers: int = Field(description="How many the participant has given.")


class Ranking(BaseModel):
    items: list[Ranked]
    answers: int


class Chances(BaseModel):
    probabilities: list[float] = Field(description="One a row. Those of a question sum to 1.")
