"""What a model file of any format becomes, and the refusals that the formats share."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import BaseModel, PositiveInt

from app.errors import Invalid
from app.methods.arrays import Matrix, Vector
from app.tables.columns import Column

WAY_OUT = "Any model can be registered as a Python callable or a remote endpoint instead."
PROPERTY = "taurho"
Predict = Callable[[Matrix], Vector]
Load = Callable[[bytes, int], Predict]
"""Opens a graph as it will be served, with the most rows in a batch."""


@dataclass(frozen=True)
class Wishes:
    """What the user has said about the file."""

    features: list[str] | None = None
    output: str | None = None
    categories: dict[str, list[str]] = field(default_factory=dict)
    allow_training_data: bool = False

    def check_privacy(self, holder: str | None) -> list[str]:
        """The note for a model that has such a part."""
        if holder and not self.allow_training_data:
            raise Invalid(
                "holds_training_data",
                f"{holder} predicts from its training data, which would be stored here. If its "
                "owner agrees, set `allow_training_data`. Else register it as a remote endpoint.",
            )
        return [f"It holds training data, in {holder}."] if holder else []


@dataclass(frozen=True)
class Compiled:
    graph: bytes
    columns: list[Column]
    named: bool
    origin: str
    batch_rows: int
    notes: list[str] = field(default_factory=list)
    usual: dict[int, tuple[float, float]] = field(default_factory=dict)
    holds_rows: bool = False
    foreign: bool = False
    """Whether the graph is the user's own."""
    why_untried: str | None = None
    """Why it may be kept only if a `check` table agrees."""


class Description(BaseModel):
    """What an exported file says of itself, as JSON in its metadata."""

    model: str
    columns: list[Column]
    named: bool
    holds_rows: bool
    batch_rows: PositiveInt

    def properties(self) -> dict[str, str]:
        return {PROPERTY: self.model_dump_json()}


def stand_in_names(count: int) -> list[str]:
    return [f"x{position}" for position in range(count)]


def unsupported(what: str) -> Invalid:
    return Invalid("unsupported_model", f"{what} is not supported. {WAY_OUT}")


def not_a_regressor(what: str, kind: str = "a classifier") -> Invalid:
    return Invalid("unsupported_model", f"{what} is {kind}. Send a regressor.")
