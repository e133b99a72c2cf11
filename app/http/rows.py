"""Requests that bring a table, in more than one feature."""

from collections.abc import Generator, Sequence
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field

from app.errors import Invalid, listed
from app.http.bodies import Body, ColumnNames, File, Stream, repeated
from app.models.manifest import Manifest
from app.settings import Settings
from app.tables.columns import Column
from app.tables.frame import Frame, read_frame
from app.tables.headers import check_rename, find, renamed
from app.tables.json_rows import JsonTable, is_bare
from app.tables.labelled import open_labelled, read_labelled
from app.tables.reader import Table, name_by_position, open_file, open_table
from app.tables.sheet import FileSheet, Markers, Sheet

FILE = "A CSV, TSV, xlsx, xls, ods or Parquet file."


def _one_each(rename: dict[str, str]) -> dict[str, str]:
    if twice := repeated(rename.values()):
        raise ValueError(f"Several headers are mapped to {listed(twice)}")
    return rename


class Reading(BaseModel):
    """How to read a table. A transferred model keeps its job's."""

    rename: Annotated[dict[str, str], Field(max_length=5000), AfterValidator(_one_each)] = Field(
        default_factory=dict,
        description="From the table's headers to the model's or the sources' names.",
    )
    missing_values: list[float | str] = Field(
        default_factory=list,
        max_length=100,
        description="Numbers or words that stand for a missing value.",
    )


class Measuring(Reading):
    real_values: list[float] = Field(
        [], max_length=100, description="Numbers, such as -999, that were really measured."
    )


class TableRequest(Reading, Body):
    sheet: str | None = Field(None, description="By default, the one that has the columns.")


class RowsRequest(TableRequest):
    features: ColumnNames | None = Field(
        None, description="For a model without names, the table's names for its columns, in order."
    )


class JsonRows(RowsRequest):
    data: JsonTable


class FormRows(RowsRequest):
    data: File = Field(alias="file", description=FILE)


class StreamRows(RowsRequest):
    data: Stream = Field(alias="file", description=FILE)


class LabelledJson(Measuring, JsonRows):
    target: str | list[Any] | None = Field(
        None, description="A column or, with bare rows, its values; by default, the model's own."
    )


class LabelledForm(Measuring, FormRows):
    target: str | None = Field(None, description="The measured column; by default, the model's.")


def read_rows(request: JsonRows | FormRows, manifest: Manifest, settings: Settings) -> Frame:
    """Rows that the model accepts."""
    columns = _columns(request.data, request, manifest, [])
    sheet = open_table(request.data, columns, settings, request.sheet)
    table = read_frame(sheet, columns, _markers(request, manifest))
    table.accepted()
    return table


def read_parts(
    request: StreamRows, manifest: Manifest, settings: Settings
) -> Generator[tuple[FileSheet, Frame], None, None]:
    """The same, a part at a time."""
    columns, markers = _columns(b"", request, manifest, []), _markers(request, manifest)
    sheet = open_file(request.data.file, columns, settings, request.sheet)
    places = zip(find(columns, sheet.names), columns, strict=True)
    for part in sheet.parts([at for at, column in places if column.type == "number"]):
        table = read_frame(part, columns, markers)
        table.accepted()
        yield part, table


def read_measured(
    request: LabelledJson | LabelledForm, manifest: Manifest, settings: Settings
) -> tuple[Sheet, Frame]:
    """The table, and its rows that have a target."""
    if (target := manifest.target if request.target is None else request.target) is None:
        raise Invalid("invalid_target", "The model does not name its `target`, so give it.")
    named = (
        [Column(name=target, alias=manifest.rename.get(target))] if isinstance(target, str) else []
    )
    columns = _columns(request.data, request, manifest, named)
    if named and named[0].name not in request.rename:
        target = renamed(named, request.rename)[0].name
    sheet = open_labelled(request.data, columns, target, settings, request.sheet)
    table = read_labelled(sheet, columns, target, _markers(request, manifest), settings)
    if not len(table.values):
        raise Invalid("too_few_rows", "No row has a target.")
    return sheet, table


def header_of(name: str, request: Reading) -> str:
    """A request may call a column by the table's header, or by the name that it is renamed to."""
    headers = (header for header, new in request.rename.items() if new == name)
    return name if name in request.rename else next(headers, name)


def refuse_bare_rename(table: Table, request: Reading) -> None:
    if request.rename and is_bare(table):
        raise Invalid("invalid_rename", "Bare rows have no headers. Leave `rename` out.")


def _markers(request: Reading, manifest: Manifest) -> Markers:
    return Markers([*manifest.missing_values, *request.missing_values])


def _columns(
    table: Table, request: RowsRequest, manifest: Manifest, others: Sequence[Column]
) -> list[Column]:
    """The model's columns, under the table's names."""
    columns = manifest.columns
    if not manifest.named:
        columns = name_by_position(table, columns, request.features)
    elif request.features is not None and request.features != manifest.names:
        raise Invalid("features_mismatch", "The model names its own columns. Leave `features` out.")
    if not request.rename:
        return columns
    refuse_bare_rename(table, request)
    # The job's own `rename` may be sent again.
    rename = {h: name for h, name in request.rename.items() if manifest.rename.get(h) != name}
    check_rename(rename, [*columns, *others])
    return renamed(columns, rename)
