"""From a request to a plan and its rows. Whatever can be known to be wrong is refused here."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from app.errors import Invalid, quoted
from app.http.resources import Resources
from app.http.rows import header_of, read_measured
from app.methods.arrays import Indices, Matrix
from app.methods.repeats import NO_ID
from app.models import catalogue
from app.models.catalogue import Entry
from app.models.manifest import SourceColumns, SummaryManifest, TransferredManifest
from app.models.references import Reference
from app.models.training import Training
from app.settings import Settings
from app.tables.columns import Column
from app.tables.frame import Frame
from app.tables.headers import check_rename, loosely
from app.tables.labelled import read_labelled, read_sample_ids, sample_id_columns
from app.tables.sheet import Markers, Sheet, cell, check_size
from app.tables.suspects import refuse_flat, refuse_sentinels
from app.transfer import choice, summaries, unlabelled, usage
from app.transfer.layout import Layout, lay_out
from app.transfer.plan import FEWEST_GROUPS, FEWEST_UNASKED_GROUPS, Plan
from app.transfer.schemas import RefitRequest, Submission


class Checked(NamedTuple):
    plan: Plan
    table: Frame
    """The labelled rows."""
    ids: Indices
    unlabelled: Matrix


def check_job(resources: Resources, request: Submission) -> Checked:
    everything = request.sources == ["all"]
    entries = [] if everything else choice.named_sources(resources.store, request.sources)
    summary, request = summaries.to_adapt(entries, request), unlabelled.as_main_table(request)
    if request.data is None:
        return _without_rows(entries, request)
    settings = resources.settings
    layout = lay_out(resources, request, request.data, entries, adapts=bool(summary))
    sheet, target, markers = layout.sheet, layout.target, Markers(request.missing_values)
    if request.target is None:
        table = _no_rows(layout.columns)
    else:
        table = read_labelled(sheet, layout.columns, target, markers, settings)
    if summary and not len(table.values):
        unlabelled.check_without_labels(request, len(entries))
        layout = replace(layout, features=[])
    else:
        _check_count(len(table.values), request.folds, settings)
        refuse_sentinels(table, request.real_values, None)
    plan = _plan(request, layout, table, adapts=bool(summary))
    ids = _ids(sheet, plan, table)
    if plan.group and (groups := len(set(ids))) < FEWEST_GROUPS:
        raise Invalid(
            "too_few_groups",
            f"The column {quoted(plan.group)} makes {groups} groups, and a fit needs "
            f"{FEWEST_GROUPS}. Leave `group` out, or name a finer one.",
        )
    blank, others = None, np.empty((0, 0))
    if summary:
        refuse_flat(table, summary.normalised_width)
        blank = unlabelled.blank_rows(sheet, table, plan, every=request.target is None)
        others = unlabelled.gather_unlabelled(blank, plan, request, summary, settings)
        unlabelled.check_domains(plan, table.values, others, settings)
    choice.refuse_seen_rows(resources.store, plan, table)
    plan.table = usage.describe(sheet, table, plan, with_target=bool(plan.target), blank=blank)
    return Checked(plan, table, ids, others)


def _no_rows(columns: list[Column]) -> Frame:
    values = np.empty((0, len(columns) + 1))
    return Frame([*columns, Column(name="target")], values, np.empty(0, int))


def _without_rows(entries: list[Entry], request: Submission) -> Checked:
    unlabelled.check_without_labels(request, len(entries))
    check_rename(request.rename, [])
    first = entries[0].manifest
    plan = Plan(
        **request.options().model_dump(),
        sources=[SourceColumns(model=str(one.reference), columns=first.names) for one in entries],
        columns=first.columns,
        named=True,
        features=[],
        target=None,
        sample_id=None,
        rows_without_target=0,
        adapts=True,
    )
    table = _no_rows(first.columns)
    return Checked(plan, table, table.positions, table.values[:, :-1])


def _plan(request: Submission, layout: Layout, table: Frame, *, adapts: bool) -> Plan:
    group, count = request.group and header_of(request.group, request), len(table.values)
    return Plan(
        **request.options().model_dump() | {"group": group},
        sources=layout.sources,
        skipped=layout.skipped,
        columns=table.learnt()[:-1],
        named=layout.named,
        features=layout.features,
        target=layout.target if isinstance(layout.target, str) else None,
        sample_id=group or (_sample_id(layout.sheet, table) if count else None),
        rows_without_target=len(layout.sheet.positions) - count,
        adapts=adapts,
    )


def check_refit(resources: Resources, model: Reference, request: RefitRequest) -> Checked:
    entry, settings = catalogue.find(resources.store, model), resources.settings
    if not isinstance(manifest := entry.manifest, TransferredManifest):
        advice = " Send its job again with these rows as `data`." if manifest.summaries else ""
        raise Invalid(
            "not_transferred", f"{entry.reference} has no labelled rows to add to.{advice}"
        )
    sheet, table = read_measured(request, manifest, settings)
    check_size(len(table.values), "rows", "max_job_rows", settings)
    plan = Plan(
        **manifest.options,
        **manifest.model_dump(include={"named", "features", "target", "sample_id"}),
        sources=manifest.summaries or manifest.sources,
        adapts=bool(manifest.summaries),
        columns=[
            ours.changed(categories=learnt.categories)
            for ours, learnt in zip(manifest.columns, table.learnt(), strict=False)
        ],
        rows_without_target=len(sheet.positions) - len(table.values),
        extends=str(entry.reference if model.alias else model),
    )
    plan.missing_values = list(dict.fromkeys(plan.missing_values + request.missing_values))
    plan.real_values = list(dict.fromkeys(plan.real_values + request.real_values))
    stored = Training.unpack(entry.read(resources.store, "arrays"))
    refuse_sentinels(table, plan.real_values, stored.labelled)
    blank, others = None, np.empty((0, 0))
    if plan.adapts:
        summary = catalogue.find(resources.store, Reference.parse(plan.sources[0].model)).manifest
        assert isinstance(summary, SummaryManifest)
        refuse_flat(table, summary.normalised_width)
        blank = unlabelled.blank_rows(sheet, table, plan)
        others = unlabelled.accepted(blank, plan, summary).values
    ids, with_target = _ids(sheet, plan, table), not isinstance(request.target, list)
    choice.refuse_seen_rows(resources.store, plan, table)
    plan.table = usage.describe(sheet, table, plan, with_target=with_target, blank=blank)
    return Checked(plan, table, ids, others)


def _sample_id(sheet: Sheet, table: Frame) -> str | None:
    """Of the other columns named like one, the likeliest that would group rows usefully."""

    def fault(name: str) -> int:
        ids = read_sample_ids(sheet, name, table)
        groups = len(set(ids) - {NO_ID}) + np.count_nonzero(ids == NO_ID)
        return 2 if groups < FEWEST_UNASKED_GROUPS else int(groups == len(ids))

    taken = {loosely(column.name) for column in table.columns}
    others = [name for name in sheet.names if loosely(name) not in taken]
    return min(sample_id_columns(others), key=fault, default=None)


def _ids(sheet: Sheet, plan: Plan, table: Frame) -> Indices:
    """A `group` must be there for every row. A sample id may be missing."""
    if plan.group:
        ids = read_sample_ids(sheet, plan.group, table)
        if (blank := ids == NO_ID).any():
            where = cell(table.positions[blank.argmax()], plan.group)
            raise Invalid("missing_value", f"{where} has no value, and each row needs its `group`.")
        return ids
    if plan.sample_id and list(map(loosely, sheet.names)).count(loosely(plan.sample_id)) == 1:
        return read_sample_ids(sheet, plan.sample_id, table)
    return np.full(len(table.values), NO_ID)


def _check_count(rows: int, folds: int, settings: Settings) -> None:
    check_size(rows, "rows", "max_job_rows", settings)
    if rows < settings.min_job_rows:
        least = settings.limit("min_job_rows")
        raise Invalid("too_few_rows", f"{rows} rows have a target, and a job needs {least}.")
    if rows < folds:
        raise Invalid("too_few_rows", f"{rows} rows have a target: too few for {folds} `folds`.")
