"""The requests and replies of predictions and stored models."""

from typing import Any

from pydantic import BaseModel, Field

from app.http.bodies import Body, ColumnNames, File
from app.http.views import ModelView
from app.tables.json_rows import JsonTable


class PredictRequest(Body):
    model: str = Field(description="`name` for the newest version, or `name:version`.")
    interval: float | None = Field(
        None, gt=0, lt=1, description="The probability that `lower` and `upper` hold the value."
    )
    explain: bool = Field(False, description="Also give the two parts of the blend.")
    features: ColumnNames | None = Field(
        None, description="For a model without names, the table's names for its columns, in order."
    )


class PredictJson(PredictRequest):
    data: JsonTable


class PredictForm(PredictRequest):
    data: File = Field(alias="file", description="A CSV file.")


class Prediction(BaseModel):
    """With `explain`, predictions = (1 − rho)·learner + rho·source."""

    model: str = Field(description="The version that answered.")
    predictions: list[float]
    lower: list[float] | None = None
    upper: list[float] | None = None
    rho: float | None = None
    learner: list[float] | None = None
    source: list[float] | None = Field(None, description="In the target's units.")


class ModelDetail(ModelView):
    report: dict[str, Any] | None = Field(description="That of the job which made it.")


class ModelList(BaseModel):
    models: list[ModelView]
