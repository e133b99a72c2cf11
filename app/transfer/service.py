"""Accepting a transfer job or a refit. Whatever can be known to be wrong is refused here."""

import hashlib
from collections.abc import Callable
from itertools import chain

import numpy as np

from app.errors import Invalid, listed, quoted
from app.http.resources import Resources
from app.http.rows import LabelledForm, LabelledJson, read_measured
from app.jobs import records
from app.jobs.records import Idempotency
from app.methods.arrays import Indices
from app.methods.repeats import NO_LABEL
from app.models import catalogue
from app.models.manifest import TransferredManifest
from app.models.references import Reference
from app.settings import Settings
from app.storage.blobs import pack_arrays
from app.tables.columns import loosely, number_columns
from app.tables.json_rows import is_bare
from app.tables.labelled import (
    open_labelled,
    read_labelled,
    read_labels,
    sample_id_columns,
)
from app.tables.numbers import Numbers, cell, check_size
from app.tables.reader import Sheet, names_for_unnamed
from app.transfer import choice
from app.transfer.plan import FEWEST_GROUPS, FEWEST_UNASKED_GROUPS, Plan, PlannedSource
from app.transfer.schemas import TransferForm, TransferJson

Request = TransferJson | TransferForm
Refit = LabelledJson | LabelledForm
Checked = tuple[Plan, Numbers, Indices]
"""The plan, the labelled rows and their labels."""


def submit(resources: Resources, request: Request, key: str | None = None) -> str:
    """The id of the new job, or of the one that the same idempotency key and request made."""
    idempotency = Idempotency(key, _fingerprint(request)) if key else None
    return _enqueue(resources, request.name, idempotency, lambda: _check(resources, request))


def refit(resources: Resources, model: Reference, request: Refit, key: str | None) -> str:
    idempotency = Idempotency(key, f"{model} {_fingerprint(request)}") if key else None
    return _enqueue(resources, model.name, idempotency, lambda: _added(resources, model, request))


def _enqueue(
    resources: Resources, name: str, idempotency: Idempotency | None, check: Callable[[], Checked]
) -> str:
    if idempotency and (first := records.accepted_before(resources.store, idempotency)):
        return first
    plan, table, labels = check()
    choice.refuse_seen_rows(resources.store, plan.sources, table)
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
    if not isinstance(request.data, bytes):
        return hashlib.sha256(request.model_dump_json(exclude_unset=True).encode()).hexdigest()
    fields = request.model_dump_json(exclude_unset=True, exclude={"data"})
    return hashlib.sha256(fields.encode() + request.data).hexdigest()


def _check(resources: Resources, request: Request) -> Checked:
    store, settings, target = resources.store, resources.settings, request.target
    everything = request.sources == ["all"]
    entries = [] if everything else choice.named_sources(store, request.sources)
    if request.method == "paper" and len(entries) != 1:
        raise Invalid("too_many_sources", "The method `paper` takes one source. Name just one.")
    sources = [
        PlannedSource(
            model=str(entry.reference),
            columns=entry.manifest.names
            if entry.manifest.named
            else names_for_unnamed(request.data, entry.manifest.names, request.features),
        )
        for entry in entries
    ]
    expected = _union(*(source.columns for source in sources), request.features or [])
    if is_bare(request.data) and everything:
        raise Invalid("features_needed", "To find all its sources, a table needs named columns.")
    if is_bare(request.data) and request.features not in (None, expected):
        raise Invalid(
            "features_mismatch",
            f"Bare rows are read as {listed(expected)}, which is not the order of `features`. "
            "Send a table with named columns.",
        )

    sheet, skipped = open_labelled(request.data, expected, target, settings), None
    if everything:
        sources, skipped = choice.all_sources(store, sheet.names, target)
    wanted = [*(source.columns for source in sources), request.features or []]
    *by_source, features = choice.one_name_each(wanted, sheet.names)
    for source, columns in zip(sources, by_source, strict=True):
        source.columns = columns
    columns = _union(*by_source, features)

    table, without_target = read_labelled(sheet, columns, target, settings)
    _check_count(len(table.values), request.folds, settings)
    plan = Plan(
        **request.options().model_dump(),
        sources=sources,
        skipped=skipped,
        columns=number_columns(columns),
        named=all(entry.manifest.named for entry in entries) or request.features is not None,
        features=features or columns,
        target=target if isinstance(target, str) else None,
        sample_id=request.group or _sample_id(sheet, table),
        rows_without_target=without_target,
    )
    labels = _labels(sheet, plan, table)
    if plan.group and (groups := len(set(labels))) < FEWEST_GROUPS:
        raise Invalid(
            "too_few_groups",
            f"The column {quoted(plan.group)} makes {groups} groups, and a fit needs "
            f"{FEWEST_GROUPS}. Leave `group` out, or name a finer one.",
        )
    return plan, table, labels


def _added(resources: Resources, model: Reference, request: Refit) -> Checked:
    entry, settings = catalogue.find(resources.store, model), resources.settings
    if not isinstance(manifest := entry.manifest, TransferredManifest):
        raise Invalid("not_transferred", f"{entry.reference} is a source, with no rows to add to.")
    sheet, table, without_target = read_measured(request, manifest, settings)
    check_size(len(table.values), "rows", "max_job_rows", settings)
    plan = Plan(
        **manifest.options,
        **manifest.model_dump(include={"sources", "columns", "named", "features", "target"}),
        sample_id=manifest.sample_id,
        rows_without_target=without_target,
        extends=str(model),
    )
    ours = Numbers([*plan.names, table.names[-1]], table.values, table.positions)
    return plan, ours, _labels(sheet, plan, table)


def _union(*lists: list[str]) -> list[str]:
    return list(dict.fromkeys(chain(*lists)))


def _sample_id(sheet: Sheet, table: Numbers) -> str | None:
    """Of the other columns named like one, the likeliest that would group rows usefully."""

    def fault(name: str) -> int:
        labels = read_labels(sheet, name)[table.positions]
        groups = len(set(labels) - {NO_LABEL}) + np.count_nonzero(labels == NO_LABEL)
        return 2 if groups < FEWEST_UNASKED_GROUPS else int(groups == len(labels))

    taken = set(map(loosely, table.names))
    others = [name for name in sheet.names if loosely(name) not in taken]
    return min(sample_id_columns(others), key=fault, default=None)


def _labels(sheet: Sheet, plan: Plan, table: Numbers) -> Indices:
    """A `group` must be there for every row. A sample id may be missing."""
    if plan.group:
        labels = read_labels(sheet, plan.group)[table.positions]
        if (blank := labels == NO_LABEL).any():
            where = cell(table.positions[blank.argmax()], plan.group)
            raise Invalid("missing_value", f"{where} has no value, and each row needs its `group`.")
        return labels
    if plan.sample_id and list(map(loosely, sheet.names)).count(loosely(plan.sample_id)) == 1:
        return read_labels(sheet, plan.sample_id)[table.positions]
    return np.full(len(table.values), NO_LABEL)


def _check_count(rows: int, folds: int, settings: Settings) -> None:
    check_size(rows, "rows", "max_job_rows", settings)
    if rows < settings.min_job_rows:
        least = settings.limit("min_job_rows")
        raise Invalid("too_few_rows", f"{rows} rows have a target, and a job needs {least}.")
    if rows < folds:
        raise Invalid("too_few_rows", f"{rows} rows have a target: too few for {folds} `folds`.")
