"""The worker: takes jobs from the DBOS queue, and looks after what other processes left."""

import logging
import secrets
from contextlib import suppress

from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, WorkflowSerializationFormat

from app.jobs import leases
from app.jobs.children import Children
from app.jobs.queue import APPLICATION, APPLICATION_VERSION, WORKFLOW, JobQueue
from app.jobs.running import Runner
from app.jobs.takeover import LOOKS, Takeover
from app.logs import Seldom
from app.settings import Settings
from app.storage.migrate import open_store
from app.storage.outages import OUTAGES

log = logging.getLogger(__name__)

TASKS = {"transfer": "app.transfer.task:run", "preferences": "app.preferences.task:run"}


class Worker:
    def __init__(self, settings: Settings, children: Children) -> None:
        self._settings, self._store = settings, open_store(settings)
        self._queue = JobQueue(self._store, settings)
        self._runner = Runner(self._store, settings, children, TASKS)
        self._takeover = Takeover(self._store, self._queue)
        self.look_seconds = settings.takeover_seconds / LOOKS
        log.addFilter(Seldom())

    def start(self) -> None:
        config = DBOSConfig(
            name=APPLICATION,
            application_version=APPLICATION_VERSION,
            executor_id=secrets.token_hex(8),
            system_database_engine=self._store.engine,
            serializer=DBOSPortableJSONSerializer(),
            run_migrations=False,
            log_level="WARNING",
            notification_listener_polling_interval_sec=0.1,  # A stop waits this out.
        )
        DBOS(config=config)
        DBOS.logger.handlers, DBOS.logger.propagate = [], True  # Into our own format.
        DBOS.logger.addFilter(Seldom())  # It would warn of an absent database at every poll.

        @DBOS.workflow(name=WORKFLOW, serialization_type=WorkflowSerializationFormat.PORTABLE)
        async def workflow(job_id: str) -> None:
            await self._runner.run(job_id)

        # Before the launch, or the queue would be noticed only a second later.
        self._queue.register()
        DBOS.launch()

    def look(self) -> bool:
        """Call it every `look_seconds`. Whether the database answered."""
        try:
            self._takeover.look()
        except OUTAGES:
            log.warning("The database does not answer")
            return False
        return True

    def sweep(self) -> None:
        try:
            self._store.blobs.sweep(self._settings.sweep_seconds)
        except (*OUTAGES, OSError) as error:
            log.warning("Loose blobs could not be deleted: %s", type(error).__name__)

    def stop(self, *, drain: bool) -> None:
        """Take no more jobs, and give back to the queue those that do not end in time."""
        DBOS.logger.setLevel("ERROR")  # It would warn of each job that it cuts short.
        is_worth = drain and self._runner.in_hand
        DBOS.destroy(
            workflow_completion_timeout_sec=self._settings.drain_seconds if is_worth else 0
        )
        with suppress(*OUTAGES):  # They are then taken over like those of a dead worker.
            for holder, job_id in list(self._runner.in_hand.items()):
                leases.give_back(self._store, job_id, holder)
                self._queue.deliver_again(job_id)
