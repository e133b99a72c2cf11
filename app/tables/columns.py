"""Typed columns, and finding them in a user's header."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

from pydantic import BaseModel

from app.errors import Invalid, listed, quoted


class Column(BaseModel, frozen=True):
    """In a matrix of rows, a category stands as its position in `categories`."""

    name: str
    type: Literal["number", "category"] = "number"
    categories: list[str] | None = None


def number_columns(names: Iterable[str]) -> list[Column]:
    return [Column(name=name) for name in names]


def loosely(name: str) -> str:
    return name.strip().casefold()


def locate(wanted: Sequence[str], header: Sequence[str]) -> list[int]:
    """Each wanted name's position. Case and outer spaces count only where they tell names apart."""
    exact, loose = defaultdict(list), defaultdict(list)
    claimed = set(wanted)
    for position, name in enumerate(header):
        exact[name].append(position)
        if name not in claimed:
            loose[loosely(name)].append(position)
    found = [exact[name] or loose.pop(loosely(name), []) for name in wanted]

    if missing := [name for name, places in zip(wanted, found, strict=True) if not places]:
        raise Invalid(
            "missing_column",
            f"The table has no column {listed(missing)}. Its columns are {listed(list(header))}.",
        )
    for name, places in zip(wanted, found, strict=True):
        if len(places) > 1:
            raise Invalid(
                "duplicate_column",
                f"The table has {len(places)} columns named {quoted(name)}. Keep one of them.",
            )
    return [places[0] for places in found]
