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
    empty_is_absent = False  # Without `models` or `study`, a key is for every model.

    name: Annotated[str, AfterValidator(_printable)] = Field(
        min_length=1, max_length=100, description="Who or what it is for."
    )
    access: Access = Field("predict", description="With a `study`, the default is `study`.")
    study: Name | None = Field(None, description="Limits it to asking and answering there.")
    models: list[Name] | None = Field(
        None,
        min_length=1,
        max_length=1000,
        description="Limits a prediction key to these names, with all their versions.",
    )

    @model_validator(mode="after")
    def _limited(self) -> Self:
        if self.study and "access" not in self.model_fields_set:
            self.access = "study"
        if self.models and self.access != "predict":
            raise ValueError(f"A key with {self.access} access cannot be limited to `models`")
        if bool(self.study) != (self.access == "study"):
            raise ValueError("`study` goes with the `access` study, and with no other")
        return self


class KeyList(BaseModel):
    keys: list[Key]
