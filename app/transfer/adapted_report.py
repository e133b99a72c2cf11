"""The shape of what a report says of an adaptation."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from app.methods.spaces import Approach, ChosenBy

Pair = tuple[float, float]


class Mmd(BaseModel):
    """The distance between the domains' means, in units of their spread, under its own kernel."""

    before: float
    after: float


class Compared(BaseModel):
    name: Approach
    settings: dict[str, Any]
    rmse: float | None = Field(description="On labelled target rows, out of fold.")
    source_rmse: float | None = Field(
        description="On each summary, when left out in the target's place. Not the target's error."
    )
    mean_prediction: float | None = Field(description="Over the target's rows.")
    mmd: Mmd


class Move(BaseModel):
    """Of the mean prediction for a target domain, from the untouched summaries'."""

    domain: str
    rows: int
    labelled: int
    before: float
    after: float
    moved: float


class Cloud(BaseModel):
    domain: str
    role: Literal["source", "target"]
    centre: Pair
    covariance: tuple[Pair, Pair]
    points: list[Pair] = Field(description="Some of a target's rows. A source has none.")


class Plots(BaseModel):
    before: list[Cloud] = Field(description="Along the first two principal axes.")
    after: list[Cloud] = Field(description="As the chosen candidate sees them.")
    tca: list[Cloud] = Field(description="Along TCA's first two components.")


class AdaptationReport(BaseModel):
    chosen: Approach
    chosen_by: ChosenBy
    candidates: list[Compared]
    targets: list[Move]
    plots: Plots
