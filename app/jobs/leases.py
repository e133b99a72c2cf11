"""A worker's hold on a job. The queue may deliver a job twice, but one run holds it at a time."""

from collections.abc import Collection

import sqlalchemy as sa

from app.errors import Problem
from app.jobs import records
from app.storage.store import Store
from app.storage.tables import jobs, now

TRIES = 3
FREE = {"holder": None, "status": "queued", "progress": 0.0, "started_at": None}


def take(store: Store, job_id: str, holder: str) -> str | None:
    """The job's kind, or None if it has ended or another run holds it."""
    is_free = jobs.c.holder.is_(None) | (jobs.c.holder == holder)
    update = records.update_unfinished(job_id).where(is_free)
    update = update.values(
        holder=holder, beats=jobs.c.beats + 1, status="running", started_at=now()
    )
    with store.engine.begin() as connection:
        kind: str | None = connection.scalar(update.returning(jobs.c.kind))
    return kind


def beat(store: Store, job_id: str, holder: str) -> bool:
    """Show that the holder lives. False if the job was cancelled or taken from it."""
    update = jobs.update().where(
        jobs.c.id == job_id, _held_by(holder), jobs.c.status != "cancelled"
    )
    with store.engine.begin() as connection:
        return bool(connection.execute(update.values(beats=jobs.c.beats + 1)).rowcount)


def beats(store: Store, job_ids: Collection[str]) -> dict[str, int]:
    query = sa.select(jobs.c.id, jobs.c.beats).where(jobs.c.id.in_(job_ids))
    with store.engine.connect() as connection:
        return {row.id: row.beats for row in connection.execute(query)}


def give_back(store: Store, job_id: str, holder: str) -> None:
    """The worker was told to stop. That is no fault of the job's, so it is not counted."""
    with store.engine.begin() as connection:
        connection.execute(records.update_unfinished(job_id).where(_held_by(holder)).values(FREE))


def fail(store: Store, job_id: str, holder: str, problem: Problem) -> None:
    records.abandon(store, job_id, problem, _held_by(holder))


def crashed(store: Store, job_id: str, holder: str, reason: str) -> None:
    _cut_short(store, job_id, _held_by(holder), reason)


def lapse(store: Store, job_id: str, last_beats: int) -> None:
    """Take the job from its holder, unless that has shown life since."""
    is_silent = jobs.c.holder.is_not(None) & (jobs.c.beats == last_beats)
    _cut_short(store, job_id, is_silent, "its worker died or stopped answering")


def _held_by(holder: str) -> sa.ColumnElement[bool]:
    return jobs.c.holder == holder


def _cut_short(store: Store, job_id: str, which: sa.ColumnElement[bool], reason: str) -> None:
    update = records.update_unfinished(job_id).where(which, jobs.c.crashes + 1 < TRIES)
    with store.engine.begin() as connection:
        if connection.execute(update.values(FREE | {"crashes": jobs.c.crashes + 1})).rowcount:
            return
    detail = f"The job was cut short {TRIES} times. The last time, {reason}."
    records.abandon(store, job_id, Problem("job_crashed", detail), which)
