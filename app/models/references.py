"""Models' names, and references to their versions."""

import re
from functools import lru_cache
from typing import Annotated, NamedTuple, Self

from pydantic import AfterValidator

from app.errors import Invalid, quoted

NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}"
REFERENCE = re.compile(rf"({NAME})(?::([1-9][0-9]{{0,8}})|@({NAME}))?")
NAME_RULE = "up to 64 letters, digits, '.', '_' and '-', starting with a letter or digit"


def _check_name(name: str) -> str:
    if not re.fullmatch(NAME, name):
        raise ValueError(f"{quoted(name)} is not a valid name. Use {NAME_RULE}")
    return name


Name = Annotated[str, AfterValidator(_check_name)]


class Reference(NamedTuple):
    name: str
    version: int | None = None
    alias: str | None = None
    """With neither, it stands for the newest."""

    @classmethod
    @lru_cache(1024)
    def parse(cls, text: str) -> Self:
        if not (match := REFERENCE.fullmatch(text)):
            raise Invalid(
                "invalid_reference",
                f"{quoted(text)} is not a model's `name`, `name:version` or `name@alias`. "
                f"A name is {NAME_RULE}.",
            )
        return cls(match[1], int(match[2]) if match[2] else None, match[3])

    @property
    def key(self) -> dict[str, object]:
        """Of an exact version's row."""
        return {"name": self.name, "version": self.version}

    def __str__(self) -> str:
        if self.alias:
            return f"{self.name}@{self.alias}"
        return self.name if self.version is None else f"{self.name}:{self.version}"
