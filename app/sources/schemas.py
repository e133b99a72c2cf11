"""The ways to register a source."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from app.http.bodies import Body, ColumnNames, File
from app.models.references import Name
from app.tables.json_rows import JsonTable
from app.tables.sheet import as_text

HEADER_NAME, HEADER_VALUE = r"[A-Za-z0-9_-]+", r"[!-~]([ -~]*[!-~])?"
# These say where a request goes and what its body is.
OWN_HEADERS = "host", "content-length", "transfer-encoding", "accept-encoding", "connection"
REMOTE_FIELDS = {"protocol", "headers", "model", "output", "batch_rows"}
CHECK = "A table of rows, with the model's `prediction` for each. It must agree, and is not kept."


def _check_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(HEADER_NAME, name) or not re.fullmatch(HEADER_VALUE, value):
            raise ValueError("A header is ASCII, on one line, and without outer spaces")
        if name.lower() in OWN_HEADERS:
            raise ValueError(f"The header {name} cannot be set")
    return headers


def _as_texts(values: object) -> object:
    if not isinstance(values, list):
        return values
    return [as_text(value) if isinstance(value, int | float) else value for value in values]


class SourceRequest(Body):
    name: Name
    output: Annotated[str | None, BeforeValidator(lambda v: str(v) if type(v) is int else v)] = (
        Field(None, description="Of several outputs, one's name or its position from 0.")
    )
    categories: dict[str, Annotated[ColumnNames, BeforeValidator(_as_texts)]] = Field(
        {}, description="The values of each column of text, where the model does not list them."
    )
    takes_missing: bool = Field(
        False,
        description="Says that an ONNX graph, a callable or an endpoint takes missing values.",
    )


class SourceFile(SourceRequest):
    file: File = Field(
        description="A regressor: from scikit-learn as .joblib, .pkl or .skops, in ONNX, or as "
        "XGBoost or LightGBM saves it. Or a summary, from `taurho summarize`."
    )
    features: ColumnNames | None = Field(
        None, description="The columns' names in the model's order, if the file has none."
    )
    check: File | None = Field(None, description=CHECK)
    allow_training_data: bool = Field(
        False, description="Take a model that holds its training rows, such as SVR."
    )


class SourceJson(SourceRequest):
    features: ColumnNames = Field(description="Its columns, in order.")
    check: JsonTable | None = Field(None, description=CHECK)
    callable: str | None = Field(
        None, description="`module:function`, from TAURHO_CALLABLE_MODULES."
    )
    url: str | None = Field(None, max_length=4000, description="On a host in TAURHO_REMOTE_HOSTS.")
    protocol: Literal["oip", "mlflow", "taurho"] | None = None
    headers: Annotated[dict[str, str], Field(max_length=20), AfterValidator(_check_headers)] = (
        Field({}, description="Sent with each call, such as `Authorization`. They are never shown.")
    )
    model: str | None = Field(None, description="For another taurho, the model's name there.")
    batch_rows: int = Field(1000, ge=1, description="The most rows in one call.")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.callable is None) == (self.url is None):
            raise ValueError("Give either `callable`, or `url` and `protocol`")
        if self.callable is not None and (others := REMOTE_FIELDS & self.model_fields_set):
            raise ValueError(f"`{min(others)}` is for a `url`")
        if self.url is not None and self.protocol is None:
            raise ValueError("`protocol` is `oip`, `mlflow` or `taurho`")
        if (self.protocol == "taurho") != (self.model is not None):
            raise ValueError("`model` goes with the protocol `taurho`, and with no other")
        return self
