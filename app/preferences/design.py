"""What a study is about. It never changes."""

import math
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, Field

from app.methods.arrays import LARGEST
from app.methods.choices.basis import Utility
from app.methods.choices.ranges import Ranges

MOST_FEATURES, MOST_ALTERNATIVES = 100, 100
PARTICIPANT, QUESTION, ITEM, CHOSEN = OWN_COLUMNS = "participant", "question", "item", "chosen"
MOST_ASKED = 10
"""Of the alternatives in a question that we choose."""
MOST_STEPS = 1e9


def _with_step(given: list[float]) -> list[float]:
    low, high = given[:2]
    size = max(abs(low), abs(high))
    if not (size <= LARGEST and high - low > max(size / MOST_STEPS, 1e-50)):
        raise ValueError("A range is [low, high] or [low, high, step], with low below high")
    step = given[2] if given[2:] else 10.0 ** math.floor(math.log10((high - low) / 100))
    if not (high - low) / MOST_STEPS <= step <= (high - low) * (1 + 1e-9):
        raise ValueError("A step must fit between low and high, at most a billion times")
    return [low, high, step]


Range = Annotated[list[float], Field(min_length=2, max_length=3), AfterValidator(_with_step)]


class Design(BaseModel):
    features: list[str]
    utility: Utility
    ranges: dict[str, list[float]] | None = Field(description="Each as [low, high, step].")

    def grid(self) -> Ranges | None:
        if self.ranges is None:
            return None
        return Ranges(*np.array([self.ranges[name] for name in self.features]).T)
