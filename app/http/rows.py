"""Requests that bring rows for a stored model, in more than one feature."""

from typing import Any

from pydantic import Field

from app.errors import Invalid
from app.http.bodies import Body, ColumnNames, File
from app.models.manifest import Manifest
from app.settings import Settings
from app.tables.json_rows import JsonTable
from app.tables.labelled import open_labelled, read_labelled
from app.tables.numbers import Numbers
from app.tables.reader import Sheet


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


def read_measured(
    request: LabelledJson | LabelledForm, manifest: Manifest, settings: Settings
) -> tuple[Sheet, Numbers, int]:
    """The table, its rows that have a target, and how many have none."""
    columns = manifest.names_in(request.data, request.features)
    if (target := manifest.target if request.target is None else request.target) is None:
        raise Invalid("invalid_target", "The model does not name its `target`, so give it.")
    sheet = open_labelled(request.data, columns, target, settings)
    table, without_target = read_labelled(sheet, columns, target, settings)
    if not len(table.values):
        raise Invalid("too_few_rows", "No row has a target.")
    return sheet, table, without_target
