"""What a transfer found."""

from typing import Any

from pydantic import BaseModel, Field

from app.methods.blend import Regime, regime
from app.methods.search import Sample, Transfer, rmse
from app.transfer.plan import Plan


class Errors(BaseModel):
    """Out of fold, in the target's units."""

    transferred: float
    source_only: float = Field(description="With the source scaled as `source_scale` says.")
    source_unscaled: float
    target_only: float = Field(description="The best learner at τ = ρ = 0.")


class Surface(BaseModel):
    learner: str
    settings: dict[str, Any]
    tau: list[float]
    rho: list[float]
    rmse: list[list[float]] = Field(description="A row for each τ, and in it a value for each ρ.")


class Scale(BaseModel):
    slope: float
    intercept: float


class Rows(BaseModel):
    used: int
    without_target: int


class Report(BaseModel):
    method: str
    learner: str
    settings: dict[str, Any]
    tau: float
    rho: float
    regime: Regime
    served_rho: float
    rmse: Errors
    source_scale: Scale = Field(description="Takes the source's output to the target's units.")
    sources: list[str]
    features: list[str]
    rows: Rows
    folds: int
    seed: int
    landscape: list[Surface]


def write_report(plan: Plan, sample: Sample, found: Transfer) -> Report:
    return Report(
        method=plan.method,
        learner=found.learner.name,
        settings=found.learner.model_dump(exclude={"name"}),
        tau=found.tau,
        rho=found.rho,
        regime=regime(found.tau, found.rho, plan.rho),
        served_rho=found.rho,
        rmse=Errors(
            transferred=rmse(found.residuals),
            source_only=found.source_only,
            source_unscaled=rmse(sample.y - sample.source),
            target_only=found.target_only,
        ),
        source_scale=Scale(slope=found.source_scale.slope, intercept=found.source_scale.intercept),
        sources=[plan.source],
        features=plan.features,
        rows=Rows(used=len(sample.y), without_target=plan.rows_without_target),
        folds=plan.folds,
        seed=plan.seed,
        landscape=[
            Surface(
                learner=learner.name,
                settings=learner.model_dump(exclude={"name"}),
                tau=plan.tau,
                rho=plan.rho,
                rmse=surface.tolist(),
            )
            for learner, surface in zip(plan.learners, found.landscape, strict=True)
        ],
    )
