"""Accepting a transfer job or a refit. Whatever can be known to be wrong is refused here."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from app.errors import Invalid, quoted
from app.http.resources import Resources
from app.http.rows import header_of, read_measured
from app.jobs import records
from app.jobs.records import Idempotency
from app.methods.arrays import Indices
from app.methods.repeats import NO_LABEL
from app.models import catalogue
from app.models.manifest import TransferredManifest
from app.models.references import Reference
from app.models.training import Training
from app.settings import Settings
from app.storage.blobs import pack_arrays
from app.tables.frame import Frame
from app.tables.headers import loosely
from app.tables.labelled import read_labelled, read_labels, sample_id_columns
from app.tables.number_rows import NumberRows
from app.tables.reader import Table
from app.tables.sheet import Markers, Sheet, cell, check_size
from app.tables.suspects import refuse_sentinels
from app.transfer import choice, usage
from app.transfer.layout import Request, lay_out
from app.transfer.plan import FEWEST_GROUPS, FEWEST_UNASKED_GROUPS, Plan
from app.transfer.schemas import RefitForm, RefitJson

Refit = RefitJson | RefitForm


class Checked(NamedTuple):
    plan: Plan
    table: Frame
    """The labelled rows."""
    labels: Indices


def submit(resources: Resources, request: Request, key: str | None = None) -> str:
    """The id of the new job, or of the one that the same idempotency key and request made."""
    idempotency = Idempotency(key, _fingerprint(request)) if key else None
    return _enqueue(resources, request.name, idempotency, lambda: check_job(resources, request))


def refit(resources: Resources, model: Reference, request: Refit, key: str | None) -> str:
    idempotency = Idempotency(key, f"{model} {_fingerprint(request)}") if key else None
    return _enqueue(
        resources, model.name, idempotency, lambda: check_refit(resources, model, request)
    )


def _enqueue(
    resources: Resources, name: str, idempotency: Idempotency | None, check: Callable[[], Checked]
) -> str:
    if idempotency and (first := records.accepted_before(resources.store, idempotency)):
        return first
    plan, table, labels = check()
    rows, target = table.values[:, :-1], table.values[:, -1]
    held = [source.model for source in plan.sources]
    if plan.extends:
        held.append(str(catalogue.resolve(resources.store, Reference.parse(plan.extends))))
    return resources.queue.submit(
        kind="transfer",
        name=name,
        plan=plan,
        rows=pack_arrays(rows=rows, target=target, positions=table.positions, labels=labels),
        sources=held,
        idempotency=idempotency,
    )


def _fingerprint(request: Request | Refit) -> str:
    # Only what was sent, so that a retry after an upgrade with other defaults still matches.
    data: Table = request.data
    if isinstance(data, NumberRows):
        data = repr((data.columns, data.rows.shape)).encode() + data.rows.tobytes()
    if not isinstance(data, bytes):
        return hashlib.sha256(request.model_dump_json(exclude_unset=True).encode()).hexdigest()
    fields = request.model_dump_json(exclude_unset=True, exclude={"data"})
    return hashlib.sha256(fields.encode() + data).hexdigest()


def check_job(resources: Resources, request: Request) -> Checked:
    settings, layout = resources.settings, lay_out(resources, request)
    sheet, target, markers = layout.sheet, layout.target, Markers(request.missing_values)
    table = read_labelled(sheet, layout.columns, target, markers, settings)
    _check_count(len(table.values), request.folds, settings)
    refuse_sentinels(table, request.real_values, None)
    group = request.group and header_of(request.group, request)
    plan = Plan(
        **request.options().model_dump() | {"group": group},
        sources=layout.sources,
        skipped=layout.skipped,
        columns=table.learnt()[:-1],
        named=layout.named,
        features=layout.features,
        target=target if isinstance(target, str) else None,
        sample_id=group or _sample_id(sheet, table),
        rows_without_target=len(sheet.positions) - len(table.values),
    )
    labels = _labels(sheet, plan, table)
    if plan.group and (groups := len(set(labels))) < FEWEST_GROUPS:
        raise Invalid(
            "too_few_groups",
            f"The column {quoted(plan.group)} makes {groups} groups, and a fit needs "
            f"{FEWEST_GROUPS}. Leave `group` out, or name a finer one.",
        )
    return _finished(resources, Checked(plan, table, labels), sheet, isinstance(target, str))


def check_refit(resources: Resources, model: Reference, request: Refit) -> Checked:
    entry, settings = catalogue.find(resources.store, model), resources.settings
    if not isinstance(manifest := entry.manifest, TransferredManifest):
        raise Invalid("not_transferred", f"{entry.reference} is a source, with no rows to add to.")
    sheet, table = read_measured(request, manifest, settings)
    check_size(len(table.values), "rows", "max_job_rows", settings)
    plan = Plan(
        **manifest.options,
        **manifest.model_dump(include={"sources", "named", "features", "target", "sample_id"}),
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
    checked = Checked(plan, table, _labels(sheet, plan, table))
    return _finished(resources, checked, sheet, not isinstance(request.target, list))


def _finished(resources: Resources, checked: Checked, sheet: Sheet, with_target: bool) -> Checked:
    plan, table, _ = checked
    choice.refuse_seen_rows(resources.store, plan, table)
    plan.table = usage.describe(sheet, table, plan, with_target=with_target)
    return checked


def _sample_id(sheet: Sheet, table: Frame) -> str | None:
    """Of the other columns named like one, the likeliest that would group rows usefully."""

    def fault(name: str) -> int:
        labels = read_labels(sheet, name, table)
        groups = len(set(labels) - {NO_LABEL}) + np.count_nonzero(labels == NO_LABEL)
        return 2 if groups < FEWEST_UNASKED_GROUPS else int(groups == len(labels))

    taken = {loosely(column.name) for column in table.columns}
    others = [name for name in sheet.names if loosely(name) not in taken]
    return min(sample_id_columns(others), key=fault, default=None)


def _labels(sheet: Sheet, plan: Plan, table: Frame) -> Indices:
    """A `group` must be there for every row. A sample id may be missing."""
    if plan.group:
        labels = read_labels(sheet, plan.group, table)
        if (blank := labels == NO_LABEL).any():
            where = cell(table.positions[blank.argmax()], plan.group)
            raise Invalid("missing_value", f"{where} has no value, and each row needs its `group`.")
        return labels
    if plan.sample_id and list(map(loosely, sheet.names)).count(loosely(plan.sample_id)) == 1:
        return read_labels(sheet, plan.sample_id, table)
    return np.full(len(table.values), NO_LABEL)


def _check_count(rows: int, folds: int, settings: Settings) -> None:
    check_size(rows, "rows", "max_job_rows", settings)
    if rows < settings.min_job_rows:
        least = settings.limit("min_job_rows")
        raise Invalid("too_few_rows", f"{rows} rows have a target, and a job needs {least}.")
    if rows < folds:
        raise Invalid("too_few_rows", f"{rows} rows have a target: too few for {folds} `folds`.")
