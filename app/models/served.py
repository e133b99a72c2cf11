"""The API's way to a model: from a reference to what it means now, without blocking.

Resolutions are kept until the catalogue changes. A process relies on one look at the catalogue's
count of changes for a lease, and whoever reports a change first waits out that lease. So a change
that has been reported holds in every process, and few requests wait for the database.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from app.errors import Problem
from app.models import catalogue
from app.models.cache import ModelCache
from app.models.protocol import Loaded
from app.models.references import Reference
from app.storage.store import Store

Result = TypeVar("Result")

LOADS_AT_ONCE, QUERIES_AT_ONCE = 2, 4


def _lease(store: Store) -> float:
    """In seconds. A look takes microseconds in SQLite, and a thread's millisecond elsewhere."""
    return 0.001 if store.is_local else 0.025


async def settle(store: Store) -> None:
    """Wait until no process can still be serving what the catalogue held before."""
    await asyncio.sleep(0)  # Brings the loop's clock up to date. Its timers may be 1 ms early.
    await asyncio.sleep(_lease(store) + 0.002)


async def settled(function: Callable[..., Result], store: Store, *arguments: Any) -> Result:
    """Call a function that changes the catalogue, or tells of a change, and then `settle`."""
    result = await asyncio.to_thread(function, store, *arguments)
    await settle(store)
    return result


class ServedModels:
    def __init__(self, store: Store, cache: ModelCache) -> None:
        self.cache, self._store = cache, store
        self._exact: dict[Reference, Reference] = {}
        self._changes, self._trusted_until = -1, 0.0
        self._looking: tuple[float, asyncio.Future[None]] | None = None
        self._loading: dict[Reference, asyncio.Future[Loaded]] = {}
        # Their own threads, so that neither waits behind the other or behind a large table.
        self._loads = ThreadPoolExecutor(LOADS_AT_ONCE, "load")
        self._queries = ThreadPoolExecutor(QUERIES_AT_ONCE, "resolve")

    async def get(self, reference: Reference) -> Loaded:
        if time.monotonic() > self._trusted_until:
            await self._renew()
        exact = self._exact.get(reference) or await self._resolve(reference)
        try:
            return self.cache.peek(exact) or await self._load(exact)
        except Problem:
            if await self._resolve(reference) == exact:
                raise
        return await self.get(reference)  # That version was deleted before it loaded.

    def _query(self, function: Callable[..., Result], *arguments: Any) -> Awaitable[Result]:
        loop = asyncio.get_running_loop()
        return loop.run_in_executor(self._queries, function, self._store, *arguments)

    async def _renew(self) -> None:
        now = time.monotonic()
        until = now + _lease(self._store)
        if (changes := self._store.glance(catalogue.CHANGES)) is not None:
            self._trust(changes, until)
            return
        if self._looking is None or now > self._looking[0]:
            self._looking = until, asyncio.ensure_future(self._look(until))
        await asyncio.shield(self._looking[1])

    async def _look(self, until: float) -> None:
        self._trust(await self._query(catalogue.count_changes), until)

    def _trust(self, changes: int, until: float) -> None:
        if changes != self._changes:
            self._changes, self._exact = changes, {}
        self._trusted_until = max(self._trusted_until, until)

    async def _resolve(self, reference: Reference) -> Reference:
        # If the catalogue changes meanwhile, the answer goes into a table that has been dropped.
        known = self._exact
        known[reference] = exact = await self._query(catalogue.resolve, reference)
        return exact

    async def _load(self, exact: Reference) -> Loaded:
        if exact not in self._loading:
            load = asyncio.get_running_loop().run_in_executor(self._loads, self.cache.get, exact)
            load.add_done_callback(lambda _: self._loading.pop(exact))
            self._loading[exact] = load
        return await asyncio.shield(self._loading[exact])
