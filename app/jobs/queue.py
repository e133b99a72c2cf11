"""The DBOS queue from outside: submitting, awaiting, cancelling and redelivering jobs."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress

import sqlalchemy as sa
from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowSerializationFormat
from pydantic import BaseModel

from app.errors import Busy, Conflict
from app.jobs import records
from app.jobs.records import Idempotency, Job, Kind
from app.settings import Settings
from app.storage.changes import settle
from app.storage.outages import OUTAGES
from app.storage.store import Store

# Waiting and interrupted jobs are stored under these, so changing one would strand them.
APPLICATION, APPLICATION_VERSION, QUEUE, WORKFLOW = "taurho", "1", "jobs", "run_job"


class JobQueue:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings, self.is_closing = store, settings, False
        self._client = DBOSClient(
            system_database_engine=store.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )

    def register(self) -> None:
        """A model's name is the partition, so its versions come in the order of their jobs."""
        self._client.register_queue(
            QUEUE,
            worker_concurrency=self._settings.worker_jobs,
            partition_concurrency=1,
            polling_interval_sec=0.05,
        )

    def submit(
        self,
        *,
        kind: Kind,
        name: str,
        plan: BaseModel,
        idempotency: Idempotency | None,
        rows: bytes | None = None,
        sources: Sequence[str] = (),
    ) -> str:
        """Record and enqueue a job in one transaction, and give its id."""
        store, contents = self._store, {"rows": rows} if rows else {}
        try:
            with store.blobs.staged(contents) as blobs, store.engine.begin() as connection:
                if records.count_waiting(connection) >= self._settings.max_waiting_jobs:
                    limit = self._settings.limit("max_waiting_jobs")
                    raise Busy("queue_full", f"The limit of waiting jobs is {limit}. Try later.")
                job_id = records.create(
                    connection,
                    kind=kind,
                    name=name,
                    plan=plan,
                    rows=blobs.get("rows"),
                    sources=sources,
                    idempotency=idempotency,
                )
                self.enqueue(connection, job_id, name)
        except Conflict:
            # A retry can race with the request that it repeats.
            if idempotency and (first := records.accepted_before(store, idempotency)):
                return first
            raise
        return job_id

    def enqueue(self, connection: sa.Connection, job_id: str, name: str) -> None:
        options = EnqueueOptions(
            workflow_name=WORKFLOW,
            queue_name=QUEUE,
            workflow_id=job_id,
            queue_partition_key=name,
            app_version=APPLICATION_VERSION,
            serialization_type=WorkflowSerializationFormat.PORTABLE,
        )
        self._client.enqueue_in_transaction(connection, options, job_id)

    def delivered(self) -> list[str]:
        """The jobs that some worker has taken from the queue, and not reported done."""
        taken = self._client.list_workflows(status="PENDING", load_input=False, load_output=False)
        return [one.workflow_id for one in taken]

    def deliver_again(self, job_id: str) -> None:
        """It keeps its place in line."""
        self._client.resume_workflow(job_id)

    async def wait(self, job_id: str, seconds: float) -> Job:
        """The job, as soon as it has ended, the time is up or this process is stopping."""
        start = time.monotonic()
        job = await asyncio.to_thread(records.read, self._store, job_id)
        while job.status in records.UNFINISHED and not self.is_closing:
            if (waited := time.monotonic() - start) >= seconds:
                break
            # The delay stays small beside the time already waited.
            await asyncio.sleep(min(max(waited / 20, 0.005), 0.5, seconds - waited))
            with suppress(*OUTAGES):  # A submitter would never learn the job's id.
                job = await asyncio.to_thread(records.read, self._store, job_id)
        if job.model:
            await settle(self._store)
        return job

    def cancel(self, job_id: str) -> Job:
        """The worker finds out at its next beat, and stops the work."""
        records.read(self._store, job_id)  # Refuses an unknown id.
        records.abandon(self._store, job_id)
        if (job := records.read(self._store, job_id)).status != "cancelled":
            raise records.ended(job_id)
        return job
