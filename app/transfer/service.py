"""Accepting a transfer job. Whatever can be known to be wrong is refused here."""

import hashlib

import numpy as np

from app.errors import Invalid, NotFound, listed, quoted
from app.http.resources import Resources
from app.jobs import records
from app.jobs.records import Idempotency
from app.methods.arrays import LARGEST
from app.models import catalogue
from app.models.catalogue import Entry
from app.models.references import Reference
from app.settings import Settings
from app.storage.blobs import pack_arrays
from app.storage.store import Store
from app.tables.columns import number_columns
from app.tables.json_rows import is_bare
from app.tables.numbers import Numbers, check_size
from app.tables.reader import names_for_unnamed, read_table
from app.transfer.plan import Options, Plan
from app.transfer.schemas import TransferForm, TransferJson

Request = TransferJson | TransferForm


def submit(resources: Resources, request: Request, idempotency_key: str | None = None) -> str:
    """The id of the new job, or of the one that the same key and request made before."""
    idempotency = Idempotency(idempotency_key, _fingerprint(request)) if idempotency_key else None
    if idempotency and (first := records.accepted_before(resources.store, idempotency)):
        return first

    source = _source(resources.store, request.sources[0])
    source_columns = source.manifest.names
    if not source.manifest.named:
        source_columns = names_for_unnamed(request.data, source_columns, request.features)
    features = request.features or source_columns
    columns = list(dict.fromkeys([*source_columns, *features]))

    table = _read(request, columns, resources.settings)
    labelled = table.take(~np.isnan(table.values[:, -1]))
    _check_count(len(labelled.values), request.folds, resources.settings)
    values = labelled.complete(LARGEST)
    table.refuse_totals()
    plan = Plan(
        **request.model_dump(include=set(Options.model_fields)),
        source=str(source.reference),
        source_columns=source_columns,
        columns=number_columns(columns),
        named=source.manifest.named or request.features is not None,
        features=features,
        target=request.target if isinstance(request.target, str) else None,
        rows_without_target=len(table.values) - len(values),
    )
    return resources.queue.submit(
        kind="transfer",
        name=request.name,
        plan=plan,
        rows=pack_arrays(rows=values[:, :-1], target=values[:, -1], positions=labelled.positions),
        sources=[plan.source],
        idempotency=idempotency,
    )


def _fingerprint(request: Request) -> str:
    # Only what was sent, so that a retry after an upgrade with other defaults still matches.
    if isinstance(request, TransferJson):
        return hashlib.sha256(request.model_dump_json(exclude_unset=True).encode()).hexdigest()
    fields = request.model_dump_json(exclude_unset=True, exclude={"data"})
    return hashlib.sha256(fields.encode() + request.data).hexdigest()


def _source(store: Store, reference: str) -> Entry:
    try:
        source = catalogue.find(store, Reference.parse(reference))
    except NotFound as unknown:
        raise Invalid("unknown_source", f"`sources`: {unknown.detail}") from None
    if source.manifest.source_references:
        # It may have been fitted on these same rows, which would flatter every error reported.
        raise Invalid(
            "unsupported_source",
            f"{source.reference} is itself transferred. Send all of the rows with its source, "
            f"{source.manifest.source_references[0]}.",
        )
    return source


def _read(request: Request, columns: list[str], settings: Settings) -> Numbers:
    """The columns, and then the target."""
    target = request.target
    if is_bare(request.data) and request.features not in (None, columns):
        raise Invalid(
            "features_mismatch",
            f"Bare rows are read as {listed(columns)}, which is not the order of `features`. "
            "Send a table with named columns.",
        )
    if isinstance(target, str):
        if is_bare(request.data) and request.data:
            raise Invalid("invalid_target", "With bare rows, `target` is the list of its values.")
        if target in columns:
            raise Invalid("invalid_target", f"{quoted(target)} is both the target and a feature.")
        return read_table(request.data, [*columns, target], settings)

    table = read_table(request.data, columns, settings)
    if len(target) != len(table.values):
        raise Invalid(
            "invalid_target", f"`target` has {len(target)} values for {len(table.values)} rows."
        )
    y = read_table([[value] for value in target], ["target"], settings)
    return Numbers([*columns, "target"], np.c_[table.values, y.values], table.positions)


def _check_count(rows: int, folds: int, settings: Settings) -> None:
    check_size(rows, "rows", "max_job_rows", settings)
    if rows < settings.min_job_rows:
        least = settings.limit("min_job_rows")
        raise Invalid("too_few_rows", f"{rows} rows have a target, and a job needs {least}.")
    if rows < folds:
        raise Invalid("too_few_rows", f"{rows} rows have a target: too few for {folds} `folds`.")
