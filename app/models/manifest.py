"""The stored format of a model. Every later release must read what this one writes."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, TypeAdapter

from app.errors import Invalid
from app.storage.blobs import Blob
from app.tables.columns import Column, number_columns
from app.tables.reader import Table, names_for_unnamed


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

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def source_references(self) -> list[str]:
        return []

    def names_in(self, table: Table, features: list[str] | None) -> list[str]:
        """What a table calls the columns. `features` says so for a model without names."""
        if not self.named:
            return names_for_unnamed(table, self.names, features)
        if features not in (None, self.names):
            raise Invalid(
                "features_mismatch", "The model names its own columns. Leave `features` out."
            )
        return self.names


class Usual(BaseModel, frozen=True):
    centre: float
    spread: float


class GraphManifest(BaseManifest, frozen=True):
    """The blob `graph` takes `features`."""

    kind: Literal["graph"] = "graph"
    usual: dict[int, Usual] = {}
    """By a column's position: what the model's own scaler expects of it."""


class CallableManifest(BaseManifest, frozen=True):
    kind: Literal["callable"] = "callable"
    callable: str


class SourceUse(BaseModel, frozen=True):
    model: str
    """An exact version."""
    columns: list[str]
    """The transferred model's names for the source's columns, in the source's order."""
    weight: float


class TransferredManifest(BaseManifest, frozen=True):
    """Predicts (1 − rho)·learner + rho·(source_intercept + Σ weight·source).

    The blob `graph` gives the learner from `features` and from `sources`, a column for each source.
    The blob `arrays` is a `training.Training`.
    """

    kind: Literal["transferred"] = "transferred"
    features: list[str]
    sources: list[SourceUse]
    source_intercept: float
    rho: float
    options: dict[str, Any] = {}
    """Those of its job, for a refit."""
    sample_id: str | None = None
    """The column that told its samples apart."""

    @property
    def source_references(self) -> list[str]:
        return [source.model for source in self.sources]


Manifest = GraphManifest | CallableManifest | TransferredManifest
MANIFEST: TypeAdapter[Manifest] = TypeAdapter(Annotated[Manifest, Field(discriminator="kind")])


def unnamed_columns(count: int) -> list[Column]:
    return number_columns(f"x{position}" for position in range(count))
