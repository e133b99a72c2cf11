"""The shape of a transfer's report."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from app.methods.blend import Regime
from app.methods.diagnostics import Diagnostics
from app.transfer.adapted_report import AdaptationReport
from app.transfer.plan import Skipped, Usage


class Verdict(BaseModel):
    text: str
    outcome: Literal["helped", "unclear", "no_help"]
    gain: float = Field(description="The share of `target_only` that transfer takes away.")
    gain_interval: tuple[float, float] = Field(description="Holds the gain with probability 0.9.")
    probability: float = Field(description="That the gain is above 0.")


class Caution(BaseModel):
    code: str
    detail: str


class Errors(BaseModel):
    """Out of fold, in the target's units."""

    transferred: float
    source_only: float = Field(description="With the source scaled as `source_scale` says.")
    source_unscaled: float = Field(description="The first-ranked source as it is.")
    target_only: float = Field(description="The same method, without any source.")


class Member(BaseModel):
    learner: str
    settings: dict[str, Any]
    tau: float | None = Field(description="Null for a Gaussian process.")
    rho: float
    weight: float
    rmse: float


class Ranked(BaseModel):
    model: str
    gain: float = Field(description="The share of the error that it takes away by itself.")
    slope: float = Field(description="Its coefficient in the blend's `source`.")


class Surface(BaseModel):
    learner: str
    settings: dict[str, Any]
    tau: list[float]
    rho: list[float]
    rmse: list[list[float]] = Field(description="A row for each τ, and in it a value for each ρ.")


class Scale(BaseModel):
    slope: float = Field(description="Of the first-ranked source.")
    intercept: float


class Counts(BaseModel):
    used: int
    without_target: int


class Refit(BaseModel):
    model: str = Field(description="The version whose rows were added to.")
    added: int
    repeated: int = Field(description="Rows that it had already.")


class Grouping(BaseModel):
    by: list[str]
    groups: int
    rows: int = Field(description="How many share their group with another.")
    ignored: list[str] = Field(description="What would have left too few groups to hold out.")


class Report(BaseModel):
    verdict: Verdict
    warnings: list[Caution]
    rmse: Errors
    method: str
    learner: str
    settings: dict[str, Any]
    tau: float
    rho: float
    regime: Regime
    served_rho: float
    members: list[Member]
    sources: list[str]
    ranking: list[Ranked]
    skipped: list[Skipped]
    source_scale: Scale = Field(description="Takes the source's output to the target's units.")
    diagnostics: Diagnostics
    features: list[str]
    rows: Counts
    table: Usage | None
    grouping: Grouping
    refit: Refit | None
    folds: int
    seed: int
    landscape: list[Surface]
    adaptation: AdaptationReport | None = Field(description="For a job over summaries.")


class UnknownVerdict(BaseModel):
    text: str
    outcome: Literal["unknown"] = "unknown"


class UnlabelledReport(BaseModel):
    """Of a job over summaries that had no labels, and so cannot know its error."""

    verdict: UnknownVerdict
    warnings: list[Caution]
    rmse: None = None
    sources: list[str]
    table: Usage | None
    adaptation: AdaptationReport
