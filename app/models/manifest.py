"""The stored format of a model. Every later release must read what this one writes."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from app.methods.spaces import Preparation
from app.storage.blobs import Blob
from app.tables.columns import Column, Projection, with_names

# In place of a version: the source that a transferred model holds itself.
ADAPTED = "adapted"


class SourceColumns(BaseModel, frozen=True):
    model: str
    """An exact version."""
    columns: list[str]
    """The user's names for the source's columns, in the source's order."""

    def projection(self, ours: list[Column], its: list[Column]) -> Projection:
        """From rows in the user's columns to rows in the source's own."""
        return Projection(ours, with_names(its, self.columns))


class BaseManifest(BaseModel, frozen=True):
    format: Literal[1] = 1
    columns: list[Column]
    named: bool = True
    """False if the columns are known only by position, and their names are stand-ins."""
    blobs: dict[str, Blob] = {}
    origin: str | None = None
    """For people: what a source was made from."""
    target: str | None = None
    """The name of what it predicts, if that is known."""
    notes: list[str] = []
    holds_rows: bool = False
    """Whether its graph holds rows that it was fitted on."""
    summaries: list[SourceColumns] = []
    """Those that it was adapted from. Its first columns are then theirs, and its blob `components`
    holds a `spaces.Readout`."""

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def called(self) -> list[str]:
        """The stored models that it needs in order to predict."""
        return []

    @property
    def source_references(self) -> list[str]:
        return [*self.called, *(summary.model for summary in self.summaries)]

    @property
    def rename(self) -> dict[str, str]:
        return {}

    @property
    def missing_values(self) -> list[float | str]:
        return []


class FromJob(BaseManifest, frozen=True):
    options: dict[str, Any]
    """Those of its job."""

    @property
    def rename(self) -> dict[str, str]:
        return dict(self.options["rename"])

    @property
    def missing_values(self) -> list[float | str]:
        return list(self.options["missing_values"])


class Usual(BaseModel, frozen=True):
    centre: float
    spread: float


class OneGraph(BaseManifest, frozen=True):
    """The blob `graph` takes `features`."""

    usual: dict[int, Usual] = {}
    """By a column's position: what the model's own scaler expects of it."""
    batch_rows: int | None = None
    """The most that it takes at once."""
    foreign: bool = False
    """Whether it is a user's own graph, for which even one row may take long."""


class GraphManifest(OneGraph, frozen=True):
    kind: Literal["graph"] = "graph"


class SummaryManifest(OneGraph, frozen=True):
    """The blob `summary` is a `summary_file.SummaryFile`."""

    kind: Literal["summary"] = "summary"
    preparation: Preparation
    rbf: str | None
    """A digest of its RBF map."""

    @property
    def normalised_width(self) -> int:
        return len(self.columns) * self.preparation.snv


class AdaptedManifest(OneGraph, FromJob, frozen=True):
    """Made from summaries without any label of the target."""

    kind: Literal["adapted"] = "adapted"


class CallableManifest(BaseManifest, frozen=True):
    kind: Literal["callable"] = "callable"
    callable: str


class Tensor(BaseModel, frozen=True):
    name: str
    datatype: str
    shape: list[int]
    """Of one row."""


class RemoteManifest(BaseManifest, frozen=True):
    """The blob `address` is an `endpoint.Address`."""

    kind: Literal["remote"] = "remote"
    protocol: str
    by_column: bool
    """Whether it is sent named columns, or columns in order."""
    inputs: list[Tensor] = []
    """For the Open Inference Protocol."""
    model: str | None = None
    """For another taurho: an exact version there."""
    output: str | None = None
    batch_rows: int


class SourceUse(SourceColumns, frozen=True):
    weight: float


class TransferredManifest(FromJob, frozen=True):
    """Predicts (1 − rho)·learner + rho·(source_intercept + Σ weight·source).

    The blob `graph` gives the learner from `features`, encoded, and from `sources`, a column each.
    The blob `arrays` is a `training.Training`. With `summaries`, its one source is the graph in the
    blob `adapted`, and the blob `unlabelled` keeps those rows for a refit.
    """

    kind: Literal["transferred"] = "transferred"
    features: list[str]
    sources: list[SourceUse]
    source_intercept: float
    rho: float
    sample_id: str | None = None
    """The column that told its samples apart."""

    @property
    def called(self) -> list[str]:
        return [] if self.summaries else [source.model for source in self.sources]


Manifest = (
    GraphManifest
    | SummaryManifest
    | AdaptedManifest
    | CallableManifest
    | RemoteManifest
    | TransferredManifest
)
MANIFEST: TypeAdapter[Manifest] = TypeAdapter(Annotated[Manifest, Field(discriminator="kind")])
