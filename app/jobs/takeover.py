"""Noticing the jobs of a worker that has died, and putting them back in the queue."""

import logging

from app.jobs import leases
from app.jobs.queue import JobQueue
from app.storage.store import Store

log = logging.getLogger(__name__)

LOOKS = 10
"""In a row, with no beat between them."""


class Takeover:
    """It counts its own looks, so no clocks need agree, and a database's absence kills no one."""

    def __init__(self, store: Store, queue: JobQueue) -> None:
        self._store, self._queue = store, queue
        self._silences: dict[tuple[str, int], int] = {}

    def look(self) -> None:
        before, self._silences = self._silences, {}  # If this look fails, the counts start again.
        silences = {}
        for job_id, beats in leases.beats(self._store, self._queue.delivered()).items():
            if (looks := before.get((job_id, beats), -1) + 1) < LOOKS:
                silences[job_id, beats] = looks
                continue
            leases.lapse(self._store, job_id, beats)
            self._queue.deliver_again(job_id)
            log.warning("job taken over", extra={"fields": {"job": job_id}})
        self._silences = silences
