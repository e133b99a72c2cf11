"""The API's side of the DBOS queue: submitting, awaiting and cancelling jobs."""

import asyncio
import time
from collections.abc import Sequence

from dbos import DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions, WorkflowSerializationFormat
from pydantic import BaseModel

from app.errors import Busy, Conflict
from app.jobs import records
from app.jobs.records import Idempotency, Job
from app.models.served import settle
from app.settings import Settings
from app.storage.store import Store

# Waiting and interrupted jobs are stored under these, so changing one would strand them.
APPLICATION, APPLICATION_VERSION, QUEUE, WORKFLOW = "taurho", "1", "jobs", "run_job"


class JobQueue:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._client = DBOSClient(
            system_database_engine=store.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            retry_connection_errors=False,
        )

    def submit(
        self,
        *,
        kind: str,
        name: str,
        plan: BaseModel,
        rows: bytes,
        sources: Sequence[str],
        idempotency: Idempotency | None,
    ) -> str:
        """Record and enqueue a job in one transaction, and give its id."""
        store = self._store
        try:
            with store.blobs.staged({"rows": rows}) as blobs, store.engine.begin() as connection:
                if records.count_waiting(connection) >= self._settings.max_waiting_jobs:
                    limit = self._settings.limit("max_waiting_jobs")
                    raise Busy("queue_full", f"The limit of waiting jobs is {limit}. Try later.")
                job_id = records.create(
                    connection,
                    kind=kind,
                    name=name,
                    plan=plan,
                    rows=blobs["rows"],
                    sources=sources,
                    idempotency=idempotency,
                )
                options = EnqueueOptions(
                    workflow_name=WORKFLOW,
                    queue_name=QUEUE,
                    workflow_id=job_id,
                    queue_partition_key=name,
                    app_version=APPLICATION_VERSION,
                    serialization_type=WorkflowSerializationFormat.PORTABLE,
                )
                self._client.enqueue_in_transaction(connection, options, job_id)
        except Conflict:
            # A retry can race with the request that it repeats.
            if idempotency and (first := records.accepted_before(store, idempotency)):
                return first
            raise
        return job_id

    async def wait(self, job_id: str, seconds: float) -> Job:
        """The job, as soon as it has ended or the time is up."""
        start = time.monotonic()
        while True:
            job = await asyncio.to_thread(records.read, self._store, job_id)
            waited = time.monotonic() - start
            if job.status not in records.UNFINISHED or waited >= seconds:
                if job.model:
                    await settle(self._store)
                return job
            # The delay stays small beside the time already waited.
            await asyncio.sleep(min(max(waited / 20, 0.005), 0.5, seconds - waited))

    def cancel(self, job_id: str) -> Job:
        """The worker watches the job's record, and stops the work."""
        records.read(self._store, job_id)  # Refuses an unknown id.
        try:
            records.abandon(self._store, job_id)
        except Conflict:
            if records.read(self._store, job_id).status != "cancelled":
                raise
        return records.read(self._store, job_id)
