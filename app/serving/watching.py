"""The API's rounds over the transferred models that have remote sources."""

import asyncio
import logging
from contextlib import suppress

from app.errors import Problem
from app.http.resources import Resources
from app.models import catalogue
from app.models.references import Reference
from app.storage.outages import OUTAGES

log = logging.getLogger(__name__)


async def watch_remotes(resources: Resources) -> None:
    # A check that is still waiting for a slow source is left to it, and holds up no other.
    checks: dict[Reference, asyncio.Task[None]] = {}
    while resources.settings.remote_hosts:
        with suppress(*OUTAGES):
            users = await asyncio.to_thread(catalogue.users_of_remotes, resources.store)
            checks = {model: check for model, check in checks.items() if not check.done()}
            for model in users - checks.keys():
                checks[model] = asyncio.create_task(_check(resources, model))
        await asyncio.sleep(resources.settings.remote_check_seconds)


async def _check(resources: Resources, model: Reference) -> None:
    # A request that meets the same fault reports it.
    with suppress(Problem, *OUTAGES):
        watch = await asyncio.to_thread(resources.models.cache.watch, model)
        before = watch.stopped
        await watch.check()
        if watch.stopped and not before:
            log.warning("%s", watch.stopped)
