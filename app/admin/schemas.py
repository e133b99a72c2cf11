"""The requests and replies of /keys."""

from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from app.access.keys import Access, Key
from app.http.bodies import Body
from app.models.references import Name


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("It must be plain text on one line")
    return text


class KeyRequest(Body):
    empty_is_absent = False  # Without `models`, a key is for every model.

    name: Annotated[str, AfterValidator(_printable)] = Field(
        min_length=1, max_length=100, description="Who or what it is for."
    )
    access: Access = Field("predict", description="`predict` allows nothing but predictions.")
    models: list[Name] | None = Field(
        None,
        min_length=1,
        max_length=1000,
        description="Limits a prediction key to these names, with all their versions.",
    )

    @model_validator(mode="after")
    def _limited(self) -> Self:
        if self.models and self.access == "full":
            raise ValueError("A key with full access cannot be limited to `models`")
        return self


class KeyList(BaseModel):
    keys: list[Key]
