"""Accepting a transfer job or a refit, once however often it is sent."""

import hashlib
from collections.abc import Callable

from app.http.resources import Resources
from app.jobs import records
from app.jobs.records import Idempotency
from app.models import catalogue
from app.models.references import Reference
from app.storage.npz import pack_arrays
from app.tables.number_rows import NumberRows
from app.tables.reader import Table
from app.transfer.checks import Checked, check_job, check_refit
from app.transfer.schemas import RefitRequest, Submission


def submit(resources: Resources, request: Submission, key: str | None = None) -> str:
    """The id of the new job, or of the one that the same idempotency key and request made."""
    idempotency = Idempotency(key, _fingerprint(request)) if key else None
    return _enqueue(resources, request.name, idempotency, lambda: check_job(resources, request))


def refit(resources: Resources, model: Reference, request: RefitRequest, key: str | None) -> str:
    idempotency = Idempotency(key, f"{model} {_fingerprint(request)}") if key else None
    return _enqueue(
        resources, model.name, idempotency, lambda: check_refit(resources, model, request)
    )


def _enqueue(
    resources: Resources, name: str, idempotency: Idempotency | None, check: Callable[[], Checked]
) -> str:
    if idempotency and (first := records.accepted_before(resources.store, idempotency)):
        return first
    plan, table, ids, unlabelled = check()
    rows, target = table.values[:, :-1], table.values[:, -1]
    held = [source.model for source in plan.sources]
    if plan.extends:
        held.append(str(catalogue.resolve(resources.store, Reference.parse(plan.extends))))
    return resources.queue.submit(
        kind="transfer",
        name=name,
        plan=plan,
        rows=pack_arrays(
            rows=rows,
            target=target,
            positions=table.positions,
            ids=ids,
            unlabelled=unlabelled,
        ),
        sources=held,
        idempotency=idempotency,
    )


def _fingerprint(request: Submission | RefitRequest) -> str:
    # Only what was sent, so that a retry after an upgrade with other defaults still matches.
    raw = {}
    for name in "data", "unlabelled":
        table: Table | None = getattr(request, name, None)
        if isinstance(table, NumberRows):
            raw[name] = repr((table.columns, table.rows.shape)).encode() + table.rows.tobytes()
        elif isinstance(table, bytes):
            raw[name] = table
    fields = request.model_dump_json(exclude_unset=True, exclude=set(raw))
    return hashlib.sha256(fields.encode() + b"\0unlabelled\0".join(raw.values())).hexdigest()
