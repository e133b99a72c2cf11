"""A job's row in the database, from acceptance to its one ending."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, Literal, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel, Field

from app.errors import Conflict, NotFound, Problem, quoted
from app.models import catalogue
from app.models.manifest import Manifest
from app.storage import blobs
from app.storage.blobs import Blob
from app.storage.changes import changing
from app.storage.outages import OUTAGES
from app.storage.store import Store
from app.storage.tables import jobs, now

Status = Literal["queued", "running", "succeeded", "failed", "cancelled"]
Kind = Literal["transfer", "preferences"]
UNFINISHED = ("queued", "running")
PROGRESS_SECONDS = 0.25


class Failure(BaseModel):
    code: str
    detail: str


class JobSummary(BaseModel):
    id: str
    kind: Kind
    name: str = Field(description="The name that the model will have, or the study's.")
    status: Status
    progress: float = Field(description="From 0 to 1.")
    error: Failure | None
    model: str | None = Field(description="The version that it made.", examples=["lab:1"])
    created_at: datetime
    finished_at: datetime | None


class Job(JobSummary):
    report: Any


class Idempotency(NamedTuple):
    key: str
    fingerprint: str
    """A digest of the request."""


def _select(shape: type[BaseModel]) -> sa.Select[Any]:
    return sa.select(*(jobs.c[field] for field in shape.model_fields))


def update_unfinished(job_id: str) -> sa.Update:
    return jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(UNFINISHED))


def _user(job_id: str) -> str:
    return f"job {job_id}"


def create(
    connection: sa.Connection,
    *,
    kind: Kind,
    name: str,
    plan: BaseModel,
    rows: Blob | None,
    sources: Sequence[str],
    idempotency: Idempotency | None,
) -> str:
    # Ids rise with time. DBOS orders by id the jobs of one second, which older SQLites cannot part.
    job_id = f"{time.time_ns():016x}{secrets.token_hex(4)}"
    key, fingerprint = idempotency or (None, None)
    row: dict[str, object] = {"id": job_id, "kind": kind, "name": name, "status": "queued"}
    row |= {"plan": plan.model_dump(mode="json"), "rows": rows and rows.model_dump()}
    try:
        connection.execute(
            jobs.insert(), row | {"idempotency_key": key, "fingerprint": fingerprint}
        )
    except sa.exc.IntegrityError as error:
        raise _key_reused() from error
    catalogue.hold(connection, sources, _user(job_id))
    blobs.keep(connection, [rows] if rows else [])
    return job_id


def _key_reused() -> Conflict:
    return Conflict(
        "idempotency_key_reused", "This Idempotency-Key came with another request. Use a new one."
    )


def accepted_before(store: Store, idempotency: Idempotency) -> str | None:
    """The id of the job that this same request made, if it has."""
    query = sa.select(jobs.c.id, jobs.c.fingerprint)
    with store.engine.connect() as connection:
        row = connection.execute(query.where(jobs.c.idempotency_key == idempotency.key)).first()
    if row and row.fingerprint != idempotency.fingerprint:
        raise _key_reused()
    return row.id if row else None


def count_waiting(connection: sa.Connection) -> int:
    query = sa.select(sa.func.count()).where(jobs.c.status == "queued")
    return connection.execute(query).scalar_one()


def read(store: Store, job_id: str) -> Job:
    query = _select(Job).where(jobs.c.id == job_id)
    with store.engine.connect() as connection:
        # PostgreSQL refuses to compare text that holds a NUL.
        row = connection.execute(query).first() if job_id.isprintable() else None
    if row is None:
        raise NotFound("unknown_job", f"There is no job {quoted(job_id)}.")
    return Job(**row._mapping)


def summaries(store: Store, *, status: Status | None, limit: int, offset: int) -> list[JobSummary]:
    query = _select(JobSummary).order_by(jobs.c.created_at.desc()).limit(limit).offset(offset)
    with store.engine.connect() as connection:
        rows = connection.execute(query.where(jobs.c.status == status) if status else query)
        return [JobSummary(**row._mapping) for row in rows]


def has_ended(store: Store, job_id: str) -> bool:
    with store.engine.connect() as connection:
        status = connection.scalar(sa.select(jobs.c.status).where(jobs.c.id == job_id))
    return status not in UNFINISHED


def read_input(store: Store, job_id: str) -> tuple[object, bytes]:
    """The job's plan, as JSON values, and its rows."""
    query = sa.select(jobs.c.plan, jobs.c.rows).where(jobs.c.id == job_id)
    with store.engine.connect() as connection:
        plan, rows = connection.execute(query).one()
    return plan, store.blobs.read(Blob(**rows), "the job") if rows else b""


def progress_of(store: Store, job_id: str) -> Callable[[float], None]:
    """Saves the share done, but not so often that it slows a short job."""
    saved = time.monotonic()

    def save(share: float) -> None:
        nonlocal saved
        if time.monotonic() - saved > PROGRESS_SECONDS:
            with suppress(*OUTAGES), store.engine.begin() as connection:
                connection.execute(update_unfinished(job_id).values(progress=share))
            saved = time.monotonic()

    return save


def blobs_of(job: sa.Row[*tuple[Any, ...]]) -> list[Blob]:
    return [Blob(**job.rows)] if job.rows else []


def _end(
    connection: sa.Connection, update: sa.Update, status: Status, **values: object
) -> sa.Row[Any, Any, Any, Any] | None:
    """Only the first ending counts, so a job that runs twice publishes once."""
    # The plan lists the table's categories.
    update = update.values(status=status, finished_at=now(), plan={}, **values)
    update = update.returning(jobs.c.id, jobs.c.name, jobs.c.rows, jobs.c.started_at)
    if (row := connection.execute(update).first()) is None:
        return None
    if row.started_at:
        seconds = (now() - row.started_at).total_seconds()
        connection.execute(jobs.update().where(jobs.c.id == row.id).values(seconds=seconds))
    catalogue.release(connection, _user(row.id))
    blobs.let_go(connection, blobs_of(row))
    return row


def ended(job_id: str) -> Conflict:
    return Conflict("job_ended", f"The job {job_id} has already ended.")


@contextmanager
def succeeding(
    store: Store, job_id: str, report: dict[str, Any]
) -> Iterator[tuple[sa.Connection, str]]:
    """The transaction in which to publish the job's result, and the job's name."""
    update = update_unfinished(job_id)
    with changing(store) as connection:
        if not (job := _end(connection, update, "succeeded", progress=1.0, report=report)):
            raise ended(job_id)
        yield connection, job.name
    store.blobs.discard(blobs_of(job))


def succeed(store: Store, job_id: str, manifest: Manifest, report: BaseModel) -> None:
    reported = report.model_dump(mode="json")
    with succeeding(store, job_id, reported) as (connection, name):
        model = catalogue.publish(connection, name, manifest, reported)
        connection.execute(jobs.update().where(jobs.c.id == job_id).values(model=str(model)))


def abandon(
    store: Store, job_id: str, problem: Problem | None = None, *only_if: sa.ColumnElement[bool]
) -> None:
    """End a job as failed or, with no problem, as cancelled, unless it has ended."""
    error = problem and {"code": problem.code, "detail": problem.detail}
    update = update_unfinished(job_id).where(*only_if)
    with store.engine.begin() as connection:
        job = _end(connection, update, "failed" if problem else "cancelled", error=error)
    if job:
        store.blobs.discard(blobs_of(job))
