"""What the user may choose about a fit, and the checked plan that is stored for the worker."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from app.methods.blend import RHOS, TAUS
from app.tables.columns import Column
from app.transfer.learners import LEARNERS, SETTINGS, Learners, as_list

# A single value stands for a list of one.
GRID = (
    Field(min_length=1, max_length=201),
    BeforeValidator(as_list),
    AfterValidator(lambda values: sorted(set(values))),
)
Taus = Annotated[list[Annotated[float, Field(ge=-1e6, lt=1)]], *GRID]
Rhos = Annotated[list[Annotated[float, Field(ge=0, le=1)]], *GRID]


class Options(BaseModel):
    method: Literal["paper"] = "paper"
    tau: Taus = Field(list(TAUS), description="The values of τ to try, each below 1.")
    rho: Rhos = Field(list(RHOS), description="The values of ρ to try, from 0 to 1.")
    learners: Learners = Field(
        list(LEARNERS),
        validate_default=True,
        description="Names, or objects with a `name` and settings, each a value or a list of "
        f"values to try. The settings are {SETTINGS}.",
    )
    source_scale: Literal["auto", "none"] = Field(
        "auto", description="`auto` gives the source the target's scale and sign where that helps."
    )
    folds: int = Field(5, ge=2)
    seed: int = Field(0, ge=0, lt=2**63)


class Plan(Options):
    """Jobs that wait through an upgrade are read back from this shape."""

    source: str
    source_columns: list[str]
    columns: list[Column]
    named: bool
    features: list[str]
    target: str | None
    rows_without_target: int
