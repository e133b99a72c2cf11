"""Seeing one job through to its end, in a worker."""

import asyncio
import logging
import secrets
from collections.abc import Mapping
from contextlib import suppress
from itertools import count

from app.errors import Problem, Unavailable
from app.jobs import leases, records
from app.jobs.children import ChildDiedError, Children
from app.settings import Settings
from app.storage.outages import OUTAGES
from app.storage.store import Store

log = logging.getLogger(__name__)

BEAT_SECONDS = 0.25
PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 30


class Runner:
    def __init__(
        self, store: Store, settings: Settings, children: Children, tasks: Mapping[str, str]
    ) -> None:
        self._store, self._settings, self._children, self._tasks = store, settings, children, tasks
        self.in_hand: dict[str, str] = {}
        """Each run's job, by the name under which it holds it."""

    async def run(self, job_id: str) -> None:
        """Returns only once the job has ended, since the queue then forgets it."""
        holder = secrets.token_hex(8)
        self.in_hand[holder] = job_id
        while True:
            try:
                if kind := await asyncio.to_thread(leases.take, self._store, job_id, holder):
                    await self._try(kind, job_id, holder)
                if await asyncio.to_thread(records.has_ended, self._store, job_id):
                    break
                if kind:
                    continue
            except OUTAGES:
                pass
            except Exception:
                log.exception("A job could not be run", extra={"fields": {"job": job_id}})
            await asyncio.sleep(PAUSE_SECONDS)
        del self.in_hand[holder]

    async def _try(self, kind: str, job_id: str, holder: str) -> None:
        store, fields = self._store, {"job": job_id}
        try:
            await self._while_held(asyncio.create_task(self._work(kind, job_id)), job_id, holder)
        except ChildDiedError as death:
            log.warning("job crashed", extra={"fields": fields | {"reason": str(death)}})
            await asyncio.to_thread(leases.crashed, store, job_id, holder, f"its process {death}")
        except Problem as problem:
            log.info("job failed", extra={"fields": fields | {"code": problem.code}})
            await asyncio.to_thread(leases.fail, store, job_id, holder, problem)
        else:
            log.info("job ended", extra={"fields": fields})

    async def _while_held(self, work: asyncio.Task[None], job_id: str, holder: str) -> None:
        try:
            while not (await asyncio.wait([work], timeout=BEAT_SECONDS))[0]:
                with suppress(*OUTAGES):
                    if not await asyncio.to_thread(leases.beat, self._store, job_id, holder):
                        return
            work.result()
        finally:
            if not work.cancel():
                work.exception()  # Else asyncio would log one that came too late to matter.

    async def _work(self, kind: str, job_id: str) -> None:
        """The job was accepted, so it waits for as long as the store fails."""
        settings, seconds = self._settings, self._settings.max_job_seconds
        for outages in count():
            try:
                await self._children.call(self._tasks[kind], settings, job_id, seconds=seconds)
                return
            except Unavailable as outage:
                log.warning("job waits", extra={"fields": {"job": job_id, "code": outage.code}})
                await asyncio.sleep(
                    min(PAUSE_SECONDS * 2 ** min(outages, 9), LONGEST_PAUSE_SECONDS)
                )
            except TimeoutError:
                raise Problem(
                    "time_limit",
                    f"The job ran past the limit in seconds, {settings.limit('max_job_seconds')}. "
                    "Raise the limit, or give it less to do.",
                ) from None
