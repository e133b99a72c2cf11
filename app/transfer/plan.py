"""What the user may choose about a fit, and the checked plan that is stored for the worker."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from app.http.rows import Measuring
from app.methods.blend import RHOS, TAUS
from app.methods.spaces import Approach
from app.models.manifest import SourceColumns
from app.tables.columns import Column
from app.transfer.learners import SETTINGS, Learners, as_list

# A single value stands for a list of one.
GRID = (
    Field(min_length=1, max_length=201),
    BeforeValidator(as_list),
    AfterValidator(lambda values: sorted(set(values))),
)
Taus = Annotated[list[Annotated[float, Field(ge=-1e6, lt=1)]], *GRID]
Rhos = Annotated[list[Annotated[float, Field(ge=0, le=1)]], *GRID]

# Holding out one of two groups would leave a single one to learn from.
FEWEST_GROUPS = 3
# With fewer, the errors would be those of extrapolation, which nobody asked for.
FEWEST_UNASKED_GROUPS = 5


class Options(Measuring):
    method: Literal["auto", "paper"] = Field(
        "auto", description="`auto` averages several models, and `paper` serves the best cell."
    )
    tau: Taus = Field(list(TAUS), description="The values of τ to try, each below 1.")
    rho: Rhos = Field(list(RHOS), description="The values of ρ to try, from 0 to 1.")
    learners: Learners | None = Field(
        None,
        description="Names, or objects with a `name` and settings, each a value or a list of "
        f"values to try. The settings are {SETTINGS}.",
    )
    source_scale: Literal["auto", "none"] = Field(
        "auto", description="`auto` gives the source the target's scale and sign where that helps."
    )
    group: str | None = Field(
        None, description="A column. Rows with one value in it are always held out together."
    )
    folds: int = Field(5, ge=2)
    seed: int = Field(0, ge=0, lt=2**63)
    adaptation: Literal["auto", Approach, "none"] = Field(
        "auto", description="For summaries: forces a candidate. `none` uses them as they are."
    )
    components: int | None = Field(None, ge=1, description="How many TCA keeps.")
    domain: str | None = Field(
        None, description="A column that marks several target domains, such as instruments."
    )
    same_population: bool = Field(
        False,
        description="Your word that target rows without labels are samples like the source's.",
    )

    def options(self) -> "Options":
        """Without the fields of a subclass."""
        return Options.model_validate(self.model_dump(include=set(Options.model_fields)))


class Skipped(BaseModel):
    model: str
    reason: str


class UsedColumn(BaseModel):
    name: str = Field(description="What the model calls it.")
    header: str
    type: str
    read_by: list[str] = Field(description="Sources, and `learners`.")
    missing: int = Field(description="How many of the used rows have no value in it.")
    note: str | None


class LeftColumn(BaseModel):
    name: str
    reason: str


class LeftRows(BaseModel):
    reason: str
    count: int
    rows: list[int] = Field(description="The first hundred, counted from 1 below the header.")


class Usage(BaseModel):
    """What became of the table that a job was sent."""

    sheet: str | None
    columns: list[UsedColumn]
    target: str | None
    columns_left_out: list[LeftColumn]
    rows: int
    rows_left_out: list[LeftRows]


class Plan(Options):
    """Jobs that wait through an upgrade are read back from this shape."""

    sources: list[SourceColumns]
    skipped: list[Skipped] | None = None
    """A list if the job asked for all sources, and so may do without any of them."""
    columns: list[Column]
    named: bool
    features: list[str]
    target: str | None
    sample_id: str | None
    rows_without_target: int
    table: Usage | None = None
    extends: str | None = None
    """The model whose rows the job's are added to. A bare name is resolved when the job runs."""
    adapts: bool = False
    """Whether its sources are summaries, of which one adapted model is made."""

    @property
    def spectrum_width(self) -> int:
        return len(self.sources[0].columns)

    @property
    def adapted_width(self) -> int:
        """That model reads the first columns: the summaries', and then any `domain`."""
        return self.spectrum_width + bool(self.domain)

    @property
    def domains(self) -> list[str]:
        """The names of the target's domains."""
        return self.columns[self.adapted_width - 1].categories if self.domain else ["target"]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]
