"""The worker: takes jobs from the DBOS queue, and runs each in a child process."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, WorkflowSerializationFormat

from app.errors import Conflict, Problem
from app.jobs import records
from app.jobs.children import ChildDiedError, Children
from app.jobs.queue import APPLICATION, APPLICATION_VERSION, QUEUE, WORKFLOW
from app.settings import Settings
from app.storage.migrate import open_store
from app.storage.store import Store

log = logging.getLogger(__name__)

TASKS = {"transfer": "app.transfer.task:run"}
ATTEMPTS = 3
CANCEL_SECONDS = 0.25


@contextmanager
def working(settings: Settings, children: Children) -> Iterator[Store]:
    """Work on jobs while the block lasts. One that is cut short runs again at the next start."""
    store = open_store(settings)
    config = DBOSConfig(
        name=APPLICATION,
        application_version=APPLICATION_VERSION,
        system_database_engine=store.engine,
        serializer=DBOSPortableJSONSerializer(),
        run_migrations=False,
        log_level="WARNING",
    )
    DBOS(config=config)
    DBOS.logger.handlers, DBOS.logger.propagate = [], True  # Into our own format.

    # `_run` raises only if the database is away, which is worth waiting out.
    @DBOS.step(retries_allowed=True, max_attempts=1000, max_interval_seconds=10)
    async def run(job_id: str) -> None:
        await _run(job_id, store, settings, children)

    @DBOS.workflow(name=WORKFLOW, serialization_type=WorkflowSerializationFormat.PORTABLE)
    async def workflow(job_id: str) -> None:
        await run(job_id)

    DBOS.launch()
    try:
        # A model's name is the partition, so its versions come in the order of their jobs.
        DBOS.register_queue(
            QUEUE,
            worker_concurrency=settings.worker_jobs,
            partition_concurrency=1,
            polling_interval_sec=0.05,
        )
        yield store
    finally:
        DBOS.logger.setLevel("ERROR")  # It would warn of each job that it cuts short.
        DBOS.destroy()


async def _run(job_id: str, store: Store, settings: Settings, children: Children) -> None:
    while started := await asyncio.to_thread(records.start, store, job_id):
        kind, attempt = started
        try:
            if attempt > ATTEMPTS:
                raise Problem(
                    "job_crashed",
                    f"The job was cut short {ATTEMPTS} times, perhaps for lack of memory. "
                    "The worker's log may say why.",
                )
            work = children.call(TASKS[kind], settings, job_id, seconds=settings.max_job_seconds)
            await _unless_cancelled(asyncio.create_task(work), store, job_id)
            log.info("job ended", extra={"fields": {"job": job_id}})
            return
        except asyncio.CancelledError:
            records.pause(store, job_id)
            raise
        except ChildDiedError:
            continue
        except TimeoutError:
            problem = Problem(
                "time_limit",
                f"The job ran past the limit in seconds, {settings.limit('max_job_seconds')}. "
                "Use fewer rows, learners or values of tau.",
            )
        except Problem as raised:
            problem = raised
        log.info("job failed", extra={"fields": {"job": job_id, "code": problem.code}})
        with suppress(Conflict):  # It was cancelled meanwhile.
            await asyncio.to_thread(records.abandon, store, job_id, problem)


async def _unless_cancelled(work: asyncio.Task[list[bytes]], store: Store, job_id: str) -> None:
    try:
        while not (await asyncio.wait([work], timeout=CANCEL_SECONDS))[0]:
            if (await asyncio.to_thread(records.read, store, job_id)).status == "cancelled":
                return
        work.result()
    finally:
        work.cancel()
