"""Requests that bring rows for a stored model, in more than one feature."""

from typing import Any

from pydantic import Field

from app.http.bodies import Body, ColumnNames, File
from app.tables.json_rows import JsonTable


class RowsRequest(Body):
    features: ColumnNames | None = Field(
        None, description="For a model without names, the table's names for its columns, in order."
    )


class JsonRows(RowsRequest):
    data: JsonTable


class FormRows(RowsRequest):
    data: File = Field(alias="file", description="A CSV file.")


class LabelledJson(JsonRows):
    target: str | list[Any] | None = Field(
        None, description="A column or, with bare rows, its values; by default, the model's own."
    )


class LabelledForm(FormRows):
    target: str | None = Field(None, description="The measured column; by default, the model's.")
