"""The requests and replies of predictions, scores, suggestions and stored models."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from app.http.bodies import Body
from app.http.rows import FormRows, JsonRows, LabelledForm, LabelledJson, StreamRows
from app.http.views import ModelView
from app.tables.columns import Column

USUAL_LEVEL = 0.9


class IntervalRequest(Body):
    model: str = Field(description="`name@alias`, `name:version`, or `name` for the newest.")
    interval: float | None = Field(
        None, gt=0, lt=1, description="The probability that `lower` and `upper` hold the value."
    )


class PredictRequest(IntervalRequest):
    explain: bool = Field(False, description="Also give the two parts of the blend.")


class PredictJson(JsonRows, PredictRequest):
    pass


class PredictForm(FormRows, PredictRequest):
    pass


class BatchForm(StreamRows, IntervalRequest):
    format: Literal["csv", "xlsx"] = Field("csv", description="That of the reply.")


class Prediction(BaseModel):
    """With `explain`, predictions = (1 − rho)·learner + rho·source."""

    model: str = Field(description="The version that answered.")
    predictions: list[float]
    outside: list[bool] | None = Field(
        None, description="For a transferred model: whether each row is unlike its labelled rows."
    )
    imputed: list[bool] | None = Field(
        None, description="If some row has a missing value: whether each does."
    )
    row_numbers: list[int] | None = Field(
        None, description="If a file has empty rows: where the others stand, from 1."
    )
    warnings: list[str] | None = None
    lower: list[float] | None = None
    upper: list[float] | None = None
    rho: float | None = None
    learner: list[float] | None = None
    source: list[float] | None = Field(None, description="In the target's units.")


class SuggestRequest(Body):
    count: int = Field(1, ge=1, le=1000, description="How many will be measured as one batch.")
    goal: Literal["learn", "highest", "lowest"] = Field(
        "learn", description="To improve the model most, or to find the highest or lowest value."
    )


class SuggestJson(JsonRows, SuggestRequest):
    pass


class SuggestForm(FormRows, SuggestRequest):
    pass


class Suggestions(BaseModel):
    model: str
    rows: list[int] = Field(description="Positions among the candidates, from 0, best first.")
    row_numbers: list[int] = Field(
        description="The same, from 1 below the header, with empty rows."
    )
    values: list[dict[str, float | str | None]] = Field(description="In the model's columns.")
    predictions: list[float] = Field(description="For those rows.")


class HeldOut(BaseModel):
    model: str
    rows: int = Field(description="How many it has. Past `limit`, an even sample is given.")
    measured: list[float]
    predictions: list[float]
    interval: float | None = Field(None, description="Null if the rows are too few for one.")
    lower: list[float] | None = None
    upper: list[float] | None = None


class Components(BaseModel):
    model: str
    components: list[list[float]] = Field(description="For each row, the first component first.")


class ScoreRequest(Body):
    interval: float = Field(
        USUAL_LEVEL, gt=0, lt=1, description="The level whose coverage is counted."
    )


class ScoreJson(LabelledJson, ScoreRequest):
    pass


class ScoreForm(LabelledForm, ScoreRequest):
    pass


class Figures(BaseModel):
    rows: int
    rows_seen: int = Field(0, description="How many the model was fitted on. They flatter it.")
    bias: float = Field(description="The mean of predicted less measured.")
    rmse: float
    expected_rmse: float | None = Field(None, description="The held-out error from its fit.")
    interval: float | None = Field(None, description="Null if the model cannot give that level.")
    coverage: float | None = Field(None, description="The share of rows inside their interval.")


class Score(Figures):
    model: str
    created_at: datetime


class ScoreList(BaseModel):
    scores: list[Score]


class ModelDetail(ModelView):
    lineage: list[str] = Field(description="Its sources, then theirs, and so on.")
    columns: list[Column] = Field(description="What each takes.")
    rename: dict[str, str] = Field(description="That of the job which made it.")
    stopped: str | None = Field(description="Why it does not answer, if a remote source changed.")
    report: dict[str, Any] | None = Field(description="That of the job which made it.")


class ModelList(BaseModel):
    models: list[ModelView]
