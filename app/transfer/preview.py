"""A first look at a table, for a client that lets its user choose among the columns."""

import io

import numpy as np
from pydantic import BaseModel, Field

from app.http.bodies import Body, File
from app.http.resources import Resources
from app.http.rows import FILE
from app.models import catalogue
from app.models.references import Reference
from app.tables.categories import holds_numbers
from app.tables.columns import Column
from app.tables.headers import is_named, match, nearest
from app.tables.reader import open_file
from app.tables.sheet import Markers, Sheet
from app.transfer.schemas import MOST_SOURCES

EXAMPLES, ROWS_SEEN, MOST_GUESSES = 3, 200, 50


class PreviewForm(Body):
    file: File = Field(description=FILE)
    models: list[str] = Field([], max_length=MOST_SOURCES, description="Whose columns to look for.")
    sheet: str | None = Field(None, description="By default, the one that has the columns.")


class Header(BaseModel):
    name: str
    holds_numbers: bool = Field(description="Going by its first rows.")
    examples: list[str]


class Match(BaseModel):
    name: str = Field(description="A column of one of the models.")
    header: str | None = Field(description="The table's name for it, if it has been found.")
    guess: str | None = Field(description="If not, the most alike of the other headers.")


class Preview(BaseModel):
    sheet: str | None
    columns: list[Header]
    matches: list[Match]


def preview(resources: Resources, request: PreviewForm) -> Preview:
    manifests = [
        catalogue.find(resources.store, Reference.parse(m)).manifest for m in request.models
    ]
    wanted = list({c.name: c for one in manifests if one.named for c in one.columns}.values())
    sheet = open_file(io.BytesIO(request.file), wanted, resources.settings, request.sheet)
    first = next(sheet.parts([]))
    return Preview(
        sheet=sheet.title,
        columns=[_header(first, at) for at, name in enumerate(sheet.names) if is_named(name)],
        matches=_matches(wanted, sheet.names),
    )


def _header(sheet: Sheet, column: int) -> Header:
    texts, rows = sheet.texts(column)
    seen, rows = np.unique(rows[:ROWS_SEEN], return_inverse=True)
    texts = [texts[at] for at in seen]
    examples = list(filter(None, dict.fromkeys(texts[at][:40] for at in rows)))[:EXAMPLES]
    is_numeric = bool(examples) and holds_numbers(texts, rows, Markers())
    return Header(name=sheet.names[column], holds_numbers=is_numeric, examples=examples)


def _matches(wanted: list[Column], header: list[str]) -> list[Match]:
    found, spare = match([c.name for c in wanted], header, [c.alias for c in wanted])
    matches = [
        Match(name=column.name, header=header[places[0]] if places else None, guess=None)
        for column, places in zip(wanted, found, strict=True)
    ]
    for one in [one for one in matches if one.header is None][:MOST_GUESSES]:
        one.guess = nearest(one.name, spare)
    return matches
