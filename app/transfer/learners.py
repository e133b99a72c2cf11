"""The learners that a job may name, and how lists of their settings spread into candidates."""

import math
from itertools import product
from typing import Annotated, Any, get_args, get_origin

from pydantic import BeforeValidator, Field, WithJsonSchema

from app.methods.forest import Forest
from app.methods.network import Network
from app.methods.ridge import Ridge

AnyLearner = Ridge | Forest | Network

LEARNERS = {learner().name: learner for learner in get_args(AnyLearner)}
MOST_CANDIDATES = 100


def _choices(learner: Any, setting: str, value: object) -> list[Any]:
    """A list gives choices, unless the setting itself is a list, as [64, 32] for layers."""
    field, values = learner.model_fields.get(setting), as_list(value)
    if field and get_origin(field.annotation) is list:
        return values if any(isinstance(item, list) for item in values) else [values]
    if not values:
        raise ValueError(f"The list for `{setting}` is empty")
    return values


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _spread(learners: object) -> list[dict[str, Any]]:
    candidates: list[dict[str, Any]] = []
    for given in as_list(learners):
        settings = given if isinstance(given, dict) else {"name": given}
        name = settings.get("name")
        if not isinstance(name, str) or name not in LEARNERS:
            raise ValueError(f"A learner's name is one of {', '.join(LEARNERS)}, not {name!r}")
        choices = [_choices(LEARNERS[name], *setting) for setting in settings.items()]
        if len(candidates) + math.prod(map(len, choices)) > MOST_CANDIDATES:
            raise ValueError(f"The settings make more than {MOST_CANDIDATES} candidates")
        candidates += [dict(zip(settings, chosen, strict=True)) for chosen in product(*choices)]
    return candidates


_NAMES = {"type": "string", "enum": list(LEARNERS)}
_OBJECT = {"type": "object", "required": ["name"], "properties": {"name": _NAMES}}
SETTINGS = "; ".join(
    f"{name}: {', '.join(list(learner.model_fields)[1:])}" for name, learner in LEARNERS.items()
)

Learners = Annotated[
    list[Annotated[AnyLearner, Field(discriminator="name")]],
    Field(min_length=1),
    BeforeValidator(_spread),
    WithJsonSchema({"type": "array", "items": {"anyOf": [_NAMES, _OBJECT]}}, mode="validation"),
]
