"""Matching a job's table to its sources: which columns are read, by what names and as what."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from app.errors import Invalid, listed, quoted
from app.http.resources import Resources
from app.http.rows import header_of, refuse_bare_rename
from app.models.catalogue import Entry
from app.models.manifest import SourceColumns
from app.tables.categories import holds_numbers
from app.tables.columns import Column, merged, names_of, number_columns
from app.tables.headers import check_rename, find, locate, loosely, renamed
from app.tables.json_rows import is_bare
from app.tables.labelled import Target, open_labelled
from app.tables.reader import Table, name_by_position
from app.tables.sheet import Markers, Sheet
from app.transfer import choice
from app.transfer.plan import Skipped
from app.transfer.schemas import Submission


@dataclass(frozen=True)
class Layout:
    sheet: Sheet
    target: Target
    sources: list[SourceColumns]
    skipped: list[Skipped] | None
    columns: list[Column]
    features: list[str]
    named: bool


def lay_out(
    resources: Resources, request: Submission, data: Table, entries: list[Entry], *, adapts: bool
) -> Layout:
    """With no `entries`, all sources that suit the table."""
    refuse_bare_rename(data, request)
    everything = not entries
    if request.method == "paper" and len(entries) != 1 and not adapts:
        raise Invalid("too_many_sources", "The method `paper` takes one source. Name just one.")
    target = [] if request.target is None else request.target
    target = header_of(target, request) if isinstance(target, str) else target
    marked = [header_of(request.domain, request)] if request.domain else []
    domain = [Column(name=name, type="category", takes_others=True) for name in marked]
    asked = number_columns(header_of(name, request) for name in request.features or [])
    wanted = [_columns_of(entry, request, data) for entry in entries]
    expected = list({column.name: column for column in chain(*wanted, domain, asked)}.values())
    _check_bare(request, names_of(expected), everything)

    sheet = open_labelled(data, expected, target, resources.settings, request.sheet)
    skipped = None
    if everything:
        entries, skipped = choice.all_sources(resources, sheet, target, request)
        wanted = [_columns_of(entry, request, data) for entry in entries]
    others = [*(request.features or []), request.group, request.domain, request.target]
    named = number_columns(name for name in others if isinstance(name, str))
    check_rename(request.rename, chain(named, *(entry.manifest.columns for entry in entries)))

    *wanted, domain, asked = _one_name_each([*wanted, domain, asked], sheet.names)
    columns = merged(chain(*wanted))
    if set(names_of(domain)) & set(names_of(columns)):
        raise Invalid("features_mismatch", "`domain` names one of the summaries' own columns.")
    columns += domain
    read = set(names_of(columns))
    columns += _extra_columns(
        sheet, [column for column in asked if column.name not in read], request
    )
    return Layout(
        sheet=sheet,
        target=target,
        sources=[
            SourceColumns(model=str(entry.reference), columns=names_of(its))
            for entry, its in zip(entries, wanted, strict=True)
        ],
        skipped=skipped,
        columns=[_with_alias(column, request, sheet.names) for column in columns],
        features=names_of(asked or columns),
        named=all(entry.manifest.named for entry in entries) or request.features is not None,
    )


def _columns_of(entry: Entry, request: Submission, data: Table) -> list[Column]:
    columns = entry.manifest.columns
    if not entry.manifest.named:
        columns = name_by_position(data, columns, request.features)
    return renamed(columns, request.rename)


def _check_bare(request: Submission, expected: list[str], everything: bool) -> None:
    if is_bare(request.data) and everything:
        raise Invalid("features_needed", "To find all its sources, a table needs named columns.")
    if is_bare(request.data) and request.features not in (None, expected):
        raise Invalid(
            "features_mismatch",
            f"Bare rows are read as {listed(expected)}, which is not the order of `features`. "
            "Send a table with named columns.",
        )


def _one_name_each(wanted: Sequence[list[Column]], header: list[str]) -> list[list[Column]]:
    """Where lists spell one of the table's columns differently, the first spelling for all."""
    first: dict[int, str] = {}
    return [
        [
            column.changed(name=first.setdefault(at, column.name))
            for at, column in zip(find(columns, header), columns, strict=True)
        ]
        for columns in wanted
    ]


def _extra_columns(sheet: Sheet, extra: Sequence[Column], request: Submission) -> list[Column]:
    """Only our learners read these, and they take anything. The cells say what type each is."""
    forced = {loosely(header_of(name, request)): name for name in request.categorical}
    markers, typed = Markers(request.missing_values), []
    for column, at in zip(extra, locate(names_of(extra), sheet.names), strict=True):
        column = column.changed(takes_missing=True)
        if forced.pop(loosely(column.name), None) or not _is_numbers(sheet, at, markers):
            column = column.changed(type="category", takes_others=True)
        typed.append(column)
    if forced:
        raise Invalid(
            "features_mismatch",
            f"`categorical` is for `features` that no source reads, and "
            f"{quoted(next(iter(forced.values())))} is not one.",
        )
    return typed


def _is_numbers(sheet: Sheet, at: int, markers: Markers) -> bool:
    try:
        # Truth values read as 1 and 0, but are categories in JSON and so here.
        if not np.isin(np.nan_to_num(sheet.numbers([at], markers)), (0, 1)).all():
            return True
    except Invalid as slip:
        if slip.code == "not_a_number" and holds_numbers(*sheet.texts(at), markers):
            advice = "If the column holds categories, name it in `categorical`."
            raise Invalid(slip.code, f"{slip.detail} {advice}") from None
    return holds_numbers(*sheet.texts(at), markers)


def _with_alias(column: Column, request: Submission, header: list[str]) -> Column:
    """Later tables may use the source's name too, unless this one has another column so named."""
    alias = request.rename.get(column.name, column.alias)
    is_free = alias is not None and loosely(alias) not in map(loosely, header)
    return column.changed(alias=alias) if is_free else column
